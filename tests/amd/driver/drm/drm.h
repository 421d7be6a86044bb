// <linux/kfd_ioctl.h> includes this for its integer types alone, and Debian ships it under another path.
#include <linux/types.h>
