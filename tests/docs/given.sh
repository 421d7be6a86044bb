# shellcheck shell=bash
# What the pages assume that their reader has. $REPOSITORY is the checkout, and $KIT is where the programs were built.

programs=$REPOSITORY/tests/docs/programs

# build_kit opencl|cuda: the programs, linked against the kernscope on the path.
build_kit() {
    local prefix library
    prefix=$(kernscope prefix)
    library=(-shared -o "$KIT/libwork.so" "-I$prefix/include" "-L$prefix/lib" -Xlinker "-rpath=$prefix/lib")
    if [[ $1 == cuda ]]; then
        nvcc -arch=native -lineinfo -Xcompiler -fPIC "${library[@]}" "$programs/work.cu" -lroctx64
    else
        cc -fPIC "${library[@]}" "$programs/work.c" -lroctx64 -lOpenCL
    fi
    cc -o "$KIT/program" "$programs/main.c" "-L$KIT" "-Wl,-rpath,$KIT" -lwork
}

# Every page has these.
usual_programs() {
    local name
    cp "$programs/train.py" .
    for name in program app solver app-before app-after; do
        cp "$KIT/program" "$name"
    done
}

# capture [OPTION...]: run.kscope.
capture() {
    kernscope record -o run.kscope "$@" -- python train.py
}

# example NAME: the files of examples/NAME, without what was built there.
example() {
    find "$REPOSITORY/examples/$1" -type f ! -executable ! -name '*.o' ! -name '*.bin' -exec cp -t . {} +
}

# inputs KIND...: the files that the functions of these names in programs/inputs.py write.
inputs() {
    PYTHONPATH=$PYTHONPATH:$REPOSITORY/tests python -B "$programs/inputs.py" "$@"
}

# reader NAME [ARGUMENT...]: what a reader does by hand, or in another tool; see programs/reader.py.
reader() {
    python "$programs/reader.py" "$@"
}

# Dask's command, kept to the loopback address and to free ports.
dask() {
    local options=(--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0)
    [[ $1 == scheduler ]] && options+=(--port 0)
    python -m dask "$@" "${options[@]}"
}

# rows TABLE CAPTURE: fails if the table is empty.
rows() {
    kernscope query "$2" --csv --sql "SELECT count(*) > 0 FROM $1" 2>/dev/null | grep -x 1
}
