//! Every bound on input, in one place. The manual lists them.

/// Bytes in one printf or assert record.
pub const MESSAGE_RECORD: u64 = 1 << 20;
/// Bytes in one formatted message. Many `%s` can point at one long string.
pub const MESSAGE_TEXT: usize = 2 << 20;
/// Bytes in the text of a launch or loss record.
pub const NAME: u64 = 1 << 14;
/// Width or precision of one conversion.
pub const FIELD_WIDTH: usize = 4096;
/// Dimensions of a dumped tensor; the format has room for no more.
pub const RANK: usize = 8;
/// `-` marks for the values that one tensor's shape promises and its data lacks.
pub const FILL_PER_TENSOR: u64 = 1 << 20;
/// The same over a whole run, so that many small records cannot fill a disk either.
pub const FILL_PER_RUN: u64 = 1 << 26;
/// Different labels in one run of `show_kernel_debug_data`.
pub const LABELS: usize = 1 << 18;
/// Changes of size or spacing among the pieces of one large tensor.
pub const IRREGULAR_PIECES: usize = 1 << 16;
/// How far into a file the first block of a workspace is looked for.
pub const FIRST_BLOCK_SEARCH: u64 = 1 << 30;
/// Bytes in the header of an operator dump or a `.npy` file, or in a configuration file.
pub const HEADER: u64 = 1 << 20;
