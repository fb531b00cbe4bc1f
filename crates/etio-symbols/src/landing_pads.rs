//! Finds landing pads: the addresses at which the unwinder enters a function to run its clean-up
//! code or its exception handlers.

use addr2line::gimli::{self, EndianSlice, NativeEndian, Pointer, Reader, UnwindSection};

use crate::module::{Module, Unwinding};

type Bytes<'m> = EndianSlice<'m, NativeEndian>;

impl Module {
    /// The landing pads in order of address. A table that does not parse is skipped.
    pub fn landing_pads(&self) -> Vec<u64> {
        let Some(Unwinding { frames, tables }) = &self.unwinding else { return Vec::new() };
        let bases = gimli::BaseAddresses::default().set_eh_frame(frames.address);
        let frames = gimli::EhFrame::new(&frames.bytes, NativeEndian);
        let mut entries = frames.entries(&bases);
        let mut pads = Vec::new();
        while let Ok(Some(entry)) = entries.next() {
            if let gimli::CieOrFde::Fde(partial) = entry
                && let Ok(function) = partial.parse(gimli::EhFrame::cie_from_offset)
                && let Some(Pointer::Direct(table)) = function.lsda()
                && let Some(table) = tables.bytes.get(table.wrapping_sub(tables.address) as usize..)
            {
                let offsets = pads_in(Bytes::new(table, NativeEndian)).unwrap_or_default();
                pads.extend(offsets.iter().map(|it| function.initial_address().wrapping_add(*it)));
            }
        }
        pads.sort_unstable();
        pads.dedup();
        pads
    }
}

/// Reads one function's call-site table, and returns its landing pads as offsets into the function.
fn pads_in(mut table: Bytes) -> gimli::Result<Vec<u64>> {
    let has_own_base = table.read_u8()? != gimli::DW_EH_PE_omit.0;
    if has_own_base {
        return Ok(Vec::new());
    }
    if table.read_u8()? != gimli::DW_EH_PE_omit.0 {
        table.read_uleb128()?;
    }
    let is_uleb128 = table.read_u8()? == gimli::DW_EH_PE_uleb128.0;
    let length = table.read_uleb128()?;
    let mut sites = table.split(length as usize)?;
    let mut pads = Vec::new();
    while !sites.is_empty() {
        let mut field =
            || if is_uleb128 { sites.read_uleb128() } else { sites.read_u32().map(u64::from) };
        let _start = field()?;
        let _length = field()?;
        let pad = field()?;
        let _action = sites.read_uleb128()?;
        pads.extend((pad != 0).then_some(pad));
    }
    Ok(pads)
}
