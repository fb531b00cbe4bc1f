/* The probe is one translation unit, so that the hooks can inline everything that they use and all
 * other functions can be static. */

#include "probe.h"

#include "frames.c"
#include "report.c"
#include "modules.c"
#include "recorder.c"
#include "steps.c"
#include "hot_calls.c"
#include "hooks.c"
#include "crashes.c"
#include "tests.c"
#include "launcher.c"
#ifdef ETIO_RUST
#include "libtest.c"
#else
#include "googletest.c"
#endif
