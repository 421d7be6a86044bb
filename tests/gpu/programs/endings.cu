// endings return|in_flight|_exit|fork: finishes 100 kernels, then ends in the way named.
#include <sys/wait.h>

#include "common.cuh"

extern "C" {
__global__ void finished() {}
__global__ void spinner() { spin_ms(300); }
__global__ void late() {}
}

template <typename Child> static int wait_status_of(Child child) {
    const pid_t pid = fork();
    if (pid == 0) {
        child();
        _exit(98);
    }
    int status = -1;
    waitpid(pid, &status, 0);
    return status;
}

int main(int argc, char **argv) {
    if (argc != 2) return 2;
    const std::string ending = argv[1];
    load(spinner), load(late);
    launch(finished, 100);
    CHECK(cudaDeviceSynchronize());
    say("finished", 100);

    if (ending == "in_flight") {
        spinner<<<1, 1>>>();
        launch(late, 10);
        return 7;
    }
    if (ending == "_exit") {
        sleep_ms(1500);
        launch(late, 10);
        CHECK(cudaDeviceSynchronize());
        _exit(3);
    }
    if (ending == "fork") {
        // `exit` runs the handlers inherited from the parent, over a copy of its undelivered records.
        say("exiting_child", wait_status_of([] {
                { Range range("in child"); }
                std::exit(0);
            }));
        say("execing_child", wait_status_of([&] { execl(argv[0], argv[0], "return", nullptr); }));
        launch(late, 10);
        CHECK(cudaDeviceSynchronize());
    }
}
