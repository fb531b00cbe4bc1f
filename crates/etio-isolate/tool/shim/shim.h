// The interface between the C shim and the Rust core. `src/statement.rs` must mirror these types.

#include "pub_tool_basics.h"
#include "pub_tool_tooliface.h"
#include "libvex_guest_amd64.h"

#define REGISTER(name) offsetof(VexGuestAMD64State, guest_##name)
#define MAX_INPUTS 5

enum { Other, Instruction, Get, Put, Convert, Compute, Load, Store, Branch, Jump, Call, Return };
enum { Unaltered, Skip, SkipReturningZero, SkipReturningArgument, Steer };

// A VEX statement, in a form that is the same for every version of Valgrind.
typedef struct {
    Addr address;
    IRTemp result, inputs[MAX_INPUTS];
    UShort size, offset;
    UChar kind, is_integer;
    // The core fills in the rest.
    UChar keep_address, keep_value, mutation;
    const void *opens, *closes;
} Statement;

typedef struct {
    ULong executions, steps_left;
} BlockCounter;

typedef struct {
    // There is an entry for each statement of the superblock, and a last one for its final jump.
    Statement *statements;
    UInt count, temporaries;
    // The core fills in the rest.
    BlockCounter *counter;
    ULong site;
    UChar hook, is_own, counts_steps;
} Block;

void describe(const IRSB *in, Statement *statements);
IRSB *emit(const IRSB *in, const Block *block);

extern ULong etio_kept[256], etio_steps_left, etio_last_site, etio_path_hash;
extern const void *etio_open_segment;

void etio_start(const HChar *directory);
void etio_serve(void);
void etio_plan(Block *block);
void etio_run(const void *segment, ULong first, ULong second);
void etio_hook(ULong hook, ULong first, ULong second, ULong third);
ULong etio_alter(ULong is_taken, ULong is_equal);
void etio_out_of_steps(void);
void etio_undecoded(Addr address);
void etio_resumed(ThreadId thread);
void etio_paused(Addr address);
void etio_caught(Int signal, Addr address);
void etio_before_syscall(UInt number, const UWord *arguments);
void etio_after_syscall(UInt number, const UWord *arguments, Long result);
void etio_written(Addr address, SizeT size);
void etio_unmapped(Addr address, SizeT size);
void etio_buffer_announced(Addr start, Addr end);
void etio_finish(void);
