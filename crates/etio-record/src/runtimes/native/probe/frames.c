/* Reads stack frames. Instrumented code is compiled with frame pointers. On x86-64 and on AArch64,
 * a frame pointer points at a record of two words: the caller's frame pointer and the return
 * address. */

/* These two macros are for use in a hook, and describe the instrumented function that called it. */
#define RETURN_ADDRESS ((uintptr_t)__builtin_return_address(0))
#define CALLER_FRAME (*(uintptr_t *)__builtin_frame_address(0))

static inline uintptr_t return_address_in(uintptr_t frame) {
    uintptr_t address = ((uintptr_t *)frame)[1];
#ifdef __aarch64__
    /* With pointer authentication, a saved return address has a signature in its upper bits. This
     * instruction is `xpaclri`, which removes it, and which does nothing on older processors. */
    register uintptr_t link_register __asm__("x30") = address;
    __asm__("hint #7" : "+r"(link_register));
    address = link_register;
#endif
    return address;
}

/* An address that orders the frames of a stack. It is below the frame pointers of all the frame's
 * callers, and not below that of any function which its caller has called before.
 *
 * On x86-64 the frame pointer itself is such an address, because the record is at the top of the
 * frame. On AArch64 the record may be at the bottom, so a large frame would appear to be nested in
 * a smaller one that has already returned. There, use the address just below the caller's record,
 * unless the saved frame pointer is implausible because the caller does not maintain one. */
static inline uintptr_t frame_position(uintptr_t frame) {
#ifdef __aarch64__
    enum { MAX_FRAME_BYTES = 1 << 23 };
    uintptr_t below_caller = *(uintptr_t *)frame - 1;
    if (below_caller - frame < MAX_FRAME_BYTES) return below_caller;
#endif
    return frame;
}
