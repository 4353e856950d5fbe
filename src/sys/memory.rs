//! Allocates large blocks of memory.

use std::io;

use memmap2::MmapMut;

/// Allocates at least `byte_count` zeroed bytes. Faulting in new memory 4 KiB at a time costs as much as decoding
/// into it, so large blocks request huge pages.
pub(crate) fn allocate_zeroed(byte_count: usize) -> io::Result<MmapMut> {
    const HUGE_PAGE_BYTES: usize = 2 << 20;
    let is_large = byte_count >= HUGE_PAGE_BYTES / 4;
    let memory = MmapMut::map_anon(if is_large { byte_count.next_multiple_of(HUGE_PAGE_BYTES) } else { byte_count })?;
    #[cfg(target_os = "linux")]
    if is_large {
        // Only a hint: a kernel without huge pages uses regular ones.
        let _ = memory.advise(memmap2::Advice::HugePage);
    }
    Ok(memory)
}
