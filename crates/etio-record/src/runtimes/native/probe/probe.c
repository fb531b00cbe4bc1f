/* The parts are compiled as one, so that the hooks inline what they use and export nothing else. */

#include "probe.h"

#include "report.c"
#include "modules.c"
#include "recorder.c"
#include "steps.c"
#include "silence.c"
#include "hooks.c"
#include "death.c"
#include "tests.c"
#include "launcher.c"
#ifdef ETIO_RUST
#include "libtest.c"
#else
#include "googletest.c"
#endif
