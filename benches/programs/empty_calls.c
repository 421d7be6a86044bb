// A library of two functions that do nothing: the floor for a push and a pop.

int empty_push(const char *message) {
    (void)message;
    return 0;
}

int empty_pop(void) { return 0; }
