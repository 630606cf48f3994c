//! However a stream is cut, the scanner finds the same marks and loses no byte.
#![no_main]

use engine::shell::{Mark, Piece, Scanner};

fn scan(stream: &[u8], size: usize) -> (Vec<u8>, Vec<Mark>) {
    let (mut scanner, mut bytes, mut marks) = (Scanner::default(), Vec::new(), Vec::new());
    for chunk in stream.chunks(size) {
        scanner.scan(chunk, |piece| match piece {
            Piece::Text(text) => bytes.extend_from_slice(text),
            Piece::Mark { mark, raw, .. } => {
                bytes.extend_from_slice(raw);
                marks.extend(mark);
            }
        });
    }
    (bytes, marks)
}

libfuzzer_sys::fuzz_target!(|input: (u8, &[u8])| {
    // 0xFF stands for a mark's opening, and the line feed lets go of a mark that never closed.
    let parts: Vec<_> = input.1.split(|&byte| byte == 0xFF).collect();
    let stream = [parts.join(&b"\x1b]7331;k;"[..]), b"\n".to_vec()].concat();
    let whole = scan(&stream, stream.len());
    assert_eq!(whole.0, stream);
    assert_eq!(scan(&stream, usize::from(input.0) + 1), whole);
});
