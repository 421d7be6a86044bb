// Linked with the example's client, it traces a program that knows nothing of ROCTracer.

void start_tracing(void), stop_tracing(void);

__attribute__((constructor)) static void start(void) { start_tracing(); }

__attribute__((destructor)) static void stop(void) { stop_tracing(); }
