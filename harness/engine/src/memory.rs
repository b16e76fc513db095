//! Giving freed memory back to the system.

/// glibc keeps what is freed below a block in use, so each very long message would leave a long run a little larger.
pub fn release_free_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[expect(
        unsafe_code,
        reason = "`malloc_trim` takes no pointer, is thread-safe and leaves blocks in use alone"
    )]
    let _ = unsafe { nix::libc::malloc_trim(0) };
}
