#include "work.h"

int main(void) {
    for (int step = 0; step < 20; step++) work();
}
