//! Where the unwinder enters a function to run its clean-up or its handlers.

use addr2line::gimli::{self, EndianSlice, NativeEndian, Pointer, Reader, UnwindSection};

use crate::module::{Module, Unwinding};

type Bytes<'m> = EndianSlice<'m, NativeEndian>;

impl Module {
    /// In order of address. Tables that do not parse give none.
    pub fn landing_pads(&self) -> Vec<u64> {
        let Some(Unwinding { frames, tables }) = &self.unwinding else { return Vec::new() };
        let bases = gimli::BaseAddresses::default().set_eh_frame(frames.address);
        let frames = gimli::EhFrame::new(&frames.bytes, NativeEndian);
        let (mut entries, mut pads) = (frames.entries(&bases), Vec::new());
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

/// From one function's table of call sites, as offsets into the function.
fn pads_in(mut table: Bytes) -> gimli::Result<Vec<u64>> {
    let has_own_base = table.read_u8()? != gimli::DW_EH_PE_omit.0;
    if has_own_base {
        return Ok(Vec::new());
    }
    if table.read_u8()? != gimli::DW_EH_PE_omit.0 {
        table.read_uleb128()?;
    }
    let is_variable = table.read_u8()? == gimli::DW_EH_PE_uleb128.0;
    let length = table.read_uleb128()?;
    let (mut sites, mut pads) = (table.split(length as usize)?, Vec::new());
    while !sites.is_empty() {
        let mut field =
            || if is_variable { sites.read_uleb128() } else { sites.read_u32().map(u64::from) };
        let (_start, _length, pad) = (field()?, field()?, field()?);
        let _action = sites.read_uleb128()?;
        pads.extend((pad != 0).then_some(pad));
    }
    Ok(pads)
}
