KERNSCOPE_PREFIX ?= $(shell kernscope prefix 2>/dev/null || realpath ../../target/dist)
DUMP = -I$(KERNSCOPE_PREFIX)/include -L$(KERNSCOPE_PREFIX)/lib -lkernscope-dump
RPATH = -Xlinker -rpath=$(KERNSCOPE_PREFIX)/lib

softmax-opencl: softmax.c
	$(CC) $(CFLAGS) -o $@ $< -DKERNSCOPE_INCLUDE='"$(KERNSCOPE_PREFIX)/include"' $(DUMP) $(RPATH) -l:libOpenCL.so.1

softmax-cuda: softmax.cu
	nvcc -std=c++17 -arch=native $(NVCCFLAGS) -o $@ $< $(DUMP) $(RPATH)

softmax-hip: softmax.cu
	hipcc -std=c++17 $(HIPFLAGS) -o $@ $< $(DUMP) -Wl,-rpath=$(KERNSCOPE_PREFIX)/lib
