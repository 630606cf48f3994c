//! The colours of pictures, which are also those that colour queries report.

pub type Rgb = [u8; 3];

pub const FOREGROUND: Rgb = [0xe5, 0xe5, 0xe5];
pub const BACKGROUND: Rgb = [0x14, 0x14, 0x14];

/// Near xterm's, but with a blue that can be read on the background.
const NAMED: [u32; 16] = [
    0x000000, 0xcd3131, 0x1fb35a, 0xd7c420, 0x2f6bdb, 0xbc3fbc, 0x17a8c4, 0xd0d0d0, //
    0x6e6e6e, 0xf45b5b, 0x3fdc7f, 0xf5f04e, 0x6b9fff, 0xdd77dd, 0x43d0e8, 0xffffff,
];

/// One of the 256 colours: 16 named ones, a 6x6x6 cube and 24 greys.
pub fn indexed(index: u8) -> Rgb {
    match index {
        ..16 => [16, 8, 0].map(|shift| (NAMED[usize::from(index)] >> shift) as u8),
        16..232 => [36, 6, 1]
            .map(|step| (index - 16) / step % 6)
            .map(|level| if level == 0 { 0 } else { 55 + 40 * level }),
        232.. => [8 + 10 * (index - 232); 3],
    }
}
