//! Tells the user's Python frames from those of libraries.

use std::sync::LazyLock;

use regex::Regex;

/// PyTorch's profiler cuts the import path off most file names, so libraries must also be known by name.
static LIBRARY: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = concat!(
        r"^<|(site|dist)-packages/|/lib(64)?/python[0-9]|/torchinductor_|(^|/)(torch|triton)/",
        r"|^(torchvision|torchaudio|torchrec|torch_npu|numpy|pandas|scipy|PIL|tqdm|einops|apex|deepspeed",
        r"|transformers|accelerate|datasets|lightning|pytorch_lightning|flash_attn|flashinfer|xformers",
        r"|asyncio|collections|concurrent|importlib|json|logging|multiprocessing|re)/",
        r"|^(_\w+|abc|contextlib|copy|dataclasses|enum|functools|inspect|os|pathlib|pickle|queue|random",
        r"|runpy|selectors|socket|threading|traceback|typing|typing_extensions|warnings|weakref)\.py\(",
    );
    Regex::new(pattern).expect("the rule is a valid pattern")
});

/// `chosen` replaces the rule.
pub(super) fn is_user_code(frame: &str, chosen: Option<&Regex>) -> bool {
    match chosen {
        Some(pattern) => pattern.is_match(frame),
        None => frame.contains("): ") && !LIBRARY.is_match(frame),
    }
}

#[test]
fn libraries_and_built_ins_are_not_user_code() {
    for frame in ["train.py(12): step", "/src/mytorch/model.py(3): <module>", "data/queue.py(9): get"] {
        assert!(is_user_code(frame, None), "{frame}");
    }
    for frame in [
        "torch/nn/modules/module.py(1747): _call_impl",
        "/opt/venv/lib/python3.12/site-packages/yaml/loader.py(1): load",
        "threading.py(1012): run",
        "<built-in function len>",
        "<string>(1): <lambda>",
        "nn.Module: Linear_0",
    ] {
        assert!(!is_user_code(frame, None), "{frame}");
    }
}
