//! Single zstd frames. The C library is several times faster, but a device's recorder is pure Rust.

/// Under zstd's largest block, so that a frame is one block.
pub const FRAME_SIZE: usize = 127 << 10;

#[cfg(feature = "libzstd")]
pub use self::in_c::{Packer, Unpacker};
#[cfg(not(feature = "libzstd"))]
pub use self::in_rust::{Packer, Unpacker};

#[cfg(feature = "libzstd")]
mod in_c {
    use zstd_safe::{CCtx, DCtx};

    #[derive(Default)]
    pub struct Packer(CCtx<'static>);

    impl Packer {
        pub fn frame(&mut self, plain: &[u8]) -> Vec<u8> {
            let mut frame = Vec::with_capacity(zstd_safe::compress_bound(plain.len()));
            (self.0.compress(&mut frame, plain, 1)).expect("there is room for any input");
            frame
        }
    }

    #[derive(Default)]
    pub struct Unpacker(DCtx<'static>);

    impl Unpacker {
        /// Takes the first frame off `frames`. Returns the size of its contents, if they fit.
        pub fn frame(&mut self, frames: &mut &[u8], plain: &mut [u8]) -> Option<usize> {
            let size = zstd_safe::find_frame_compressed_size(frames).ok()?;
            self.0.decompress(plain, frames.split_off(..size)?).ok()
        }
    }
}

#[cfg(any(test, not(feature = "libzstd")))]
mod in_rust {
    use std::io::Read;

    use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};
    use ruzstd::encoding::{CompressionLevel, compress_to_vec};

    #[derive(Default)]
    pub struct Packer(());

    impl Packer {
        pub fn frame(&mut self, plain: &[u8]) -> Vec<u8> {
            compress_to_vec(plain, CompressionLevel::Fastest)
        }
    }

    #[derive(Default)]
    pub struct Unpacker(FrameDecoder);

    impl Unpacker {
        /// Takes the first frame off `frames`. Returns the size of its contents, if they fit.
        pub fn frame(&mut self, frames: &mut &[u8], plain: &mut [u8]) -> Option<usize> {
            self.0.reset(&mut *frames).ok()?;
            let limit = BlockDecodingStrategy::UptoBytes(plain.len() + 1);
            let is_whole = self.0.decode_blocks(frames, limit).ok()?;
            (is_whole && self.0.can_collect() <= plain.len()).then(|| self.0.read(plain).ok())?
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    type Unpack<'a> = &'a mut dyn FnMut(&mut &[u8], &mut [u8]) -> Option<usize>;

    #[test]
    fn each_library_reads_the_others_frames() {
        let plain = Vec::from_iter((0..FRAME_SIZE).map(|it| (it * it % 251) as u8));
        let frames = [
            Packer::default().frame(&plain),
            in_rust::Packer::default().frame(&plain),
        ];
        let (mut ours, mut rusts) = (Unpacker::default(), in_rust::Unpacker::default());
        let unpackers: [Unpack; 2] = [&mut |from, to| ours.frame(from, to), &mut |from, to| {
            rusts.frame(from, to)
        }];
        for unpack in unpackers {
            let (mut rest, mut found) = (&frames.concat()[..], vec![0; FRAME_SIZE]);
            for frame in &frames {
                assert_eq!(unpack(&mut rest, &mut found), Some(FRAME_SIZE));
                assert_eq!(found, plain);
                assert_eq!(unpack(&mut &frame[..frame.len() - 9], &mut found), None);
                assert_eq!(unpack(&mut &frame[..], &mut found[1..]), None);
            }
        }
    }
}
