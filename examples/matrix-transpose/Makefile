# make transpose-hip, transpose-cuda or transpose-opencl; with -roctx after it, the variant with no tracer.

HERE := $(dir $(abspath $(lastword $(MAKEFILE_LIST))))
VPATH := $(HERE)

# $(call find,FILE,PREFIXES): the first of the prefixes that holds FILE.
find = $(patsubst %/$1,%,$(firstword $(wildcard $(addsuffix /$1,$2))))
PREFIXES := $(subst :, ,$(subst ;, ,$(CMAKE_PREFIX_PATH)))

TRACER := $(abspath $(call find,include/roctracer/roctracer.h,\
    $(PREFIXES) $(shell kernscope prefix 2>/dev/null) $(HERE)../../target/dist))
$(if $(TRACER),,$(error no ROCTracer was found; set CMAKE_PREFIX_PATH to what `kernscope prefix` prints))
HIP_PATH ?= $(call find,lib/libamdhip64.so,$(PREFIXES) /opt/rocm)
# The system's hipcc must not look for its own files under HIP_PATH.
HIPCC ?= $(or $(if $(HIP_PATH),$(wildcard $(HIP_PATH)/bin/hipcc)),env -u HIP_PATH hipcc)
NVCC ?= nvcc
NVCCFLAGS ?= -arch=native
CFLAGS ?= -O2 -Wall -Wextra

from = -L$1/lib -Xlinker -rpath=$(abspath $1)/lib
# Ours comes first: a ROCm folder may hold AMD's libraries of the same names.
linking = -o $@ $^ $(LDFLAGS) $(call from,$(TRACER))
link_opencl = $(CC) $(linking) -l:libOpenCL.so.1
link_cuda = $(NVCC) $(NVCCFLAGS) $(linking)
link_hip = $(CXX) $(linking) $(if $(HIP_PATH),$(call from,$(HIP_PATH))) -lamdhip64 -Wl,--allow-shlib-undefined

.SECONDARY:

transpose-%-roctx: main-roctx.o %.o
	$(link_$*) -lroctx64

transpose-%: main.o tracer.o %.o
	$(link_$*) -lroctx64 -lroctracer64

main-roctx.o: main.c example.h
	$(CC) $(CFLAGS) -I$(TRACER)/include -DROCTX_ONLY -c -o $@ $<

%.o: %.c example.h
	$(CC) $(CFLAGS) -I$(TRACER)/include -c -o $@ $<

cuda.o: cuda.cu example.h
	$(NVCC) $(NVCCFLAGS) -c -o $@ $<

hip.o: hip.hip example.h
	$(HIPCC) -O2 -fPIC $(HIPFLAGS) -c -o $@ $<
