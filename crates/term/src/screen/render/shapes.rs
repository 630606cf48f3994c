//! Characters that are drawn as rectangles. A font's box drawing stops short of the cell's edges,
//! which leaves seams in every frame and bar.

/// The arms of U+2500 to U+257F, a digit each for up, right, down and left: none, light, heavy or
/// double. The diagonals have none, and come from the font.
const ARMS: [u16; 128] = [
    0x0101, 0x0202, 0x1010, 0x2020, 0x0101, 0x0202, 0x1010, 0x2020, 0x0101, 0x0202, 0x1010, 0x2020, 0x0110,
    0x0210, 0x0120, 0x0220, 0x0011, 0x0012, 0x0021, 0x0022, 0x1100, 0x1200, 0x2100, 0x2200, 0x1001, 0x1002,
    0x2001, 0x2002, 0x1110, 0x1210, 0x2110, 0x1120, 0x2120, 0x2210, 0x1220, 0x2220, 0x1011, 0x1012, 0x2011,
    0x1021, 0x2021, 0x2012, 0x1022, 0x2022, 0x0111, 0x0112, 0x0211, 0x0212, 0x0121, 0x0122, 0x0221, 0x0222,
    0x1101, 0x1102, 0x1201, 0x1202, 0x2101, 0x2102, 0x2201, 0x2202, 0x1111, 0x1112, 0x1211, 0x1212, 0x2111,
    0x1121, 0x2121, 0x2112, 0x2211, 0x1122, 0x1221, 0x2212, 0x1222, 0x2122, 0x2221, 0x2222, 0x0101, 0x0202,
    0x1010, 0x2020, 0x0303, 0x3030, 0x0310, 0x0130, 0x0330, 0x0013, 0x0031, 0x0033, 0x1300, 0x3100, 0x3300,
    0x1003, 0x3001, 0x3003, 0x1310, 0x3130, 0x3330, 0x1013, 0x3031, 0x3033, 0x0313, 0x0131, 0x0333, 0x1303,
    0x3101, 0x3303, 0x1313, 0x3131, 0x3333, 0x0110, 0x0011, 0x1001, 0x1100, 0x0000, 0x0000, 0x0000, 0x0001,
    0x1000, 0x0100, 0x0010, 0x0002, 0x2000, 0x0200, 0x0020, 0x0201, 0x1020, 0x0102, 0x2010,
];
const HEAVY: u16 = 2;
const DOUBLE: u16 = 3;

/// The quarters that U+2596 to U+259F fill, a bit each in reading order.
const QUARTERS: [u8; 10] = [0b0100, 0b1000, 0b0001, 0b1101, 0b1001, 0b0111, 0b1011, 0b0010, 0b0110, 0b1110];

/// The column and row of each dot of a Braille pattern, from its lowest bit.
const DOTS: [(i32, i32); 8] = [(0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2), (0, 3), (1, 3)];

/// Pixels of a cell, from `left` and `top` up to but not including `right` and `bottom`.
#[derive(Clone, Copy)]
pub struct Rect {
    pub left: i32,
    pub top: i32,
    pub right: i32,
    pub bottom: i32,
    pub opacity: u8,
}

fn rect(left: i32, top: i32, right: i32, bottom: i32) -> Rect {
    Rect { left, top, right, bottom, opacity: u8::MAX }
}

/// The rectangles of a cell's text in a cell of `w` by `h` pixels, if it is drawn that way.
pub fn shape(text: &str, w: i32, h: i32) -> Option<Vec<Rect>> {
    let c = text.chars().next()?;
    let from = |first: char| c as i32 - first as i32;
    Some(match c {
        '╱'..='╳' => return None,
        '╭'..='╰' => arc(ARMS[from('─') as usize], w, h),
        '┄'..='┋' | '╌'..='╏' => dashes(ARMS[from('─') as usize], w, h),
        '─'..='╿' => arms(ARMS[from('─') as usize], w, h),
        // No bundled font has these: the scan lines of the VT100, and a corner that prompts use.
        '⎺'..='⎽' => {
            let y = [0, h / 4, h * 3 / 4, h - 1][from('⎺') as usize];
            vec![rect(0, y, w, y + 1)]
        }
        '⎿' => return shape("└", w, h),
        '▀' => vec![rect(0, 0, w, h / 2)],
        '▁'..='█' => vec![rect(0, h * (8 - from('▀')) / 8, w, h)],
        '▉'..='▏' => vec![rect(0, 0, w * (8 - from('█')) / 8, h)],
        '▐' => vec![rect(w / 2, 0, w, h)],
        '░'..='▓' => vec![Rect { opacity: 64 * from('▐') as u8, ..rect(0, 0, w, h) }],
        '▔' => vec![rect(0, 0, w, h / 8)],
        '▕' => vec![rect(w - w / 8, 0, w, h)],
        '▖'..='▟' => {
            let filled = (0..4).filter(|bit| QUARTERS[from('▖') as usize] >> bit & 1 == 1);
            let quarters = filled.map(|bit| (bit % 2, bit / 2));
            quarters.map(|(x, y)| rect(x * w / 2, y * h / 2, (x + 1) * w / 2, (y + 1) * h / 2)).collect()
        }
        '\u{2800}'..='\u{28ff}' => {
            let raised = DOTS.iter().zip(0..).filter(|(_, bit)| from('\u{2800}') >> bit & 1 == 1);
            let corners = raised.map(|((x, y), _)| (x * w / 2 + w / 8, y * h / 4 + w / 8));
            corners.map(|(x, y)| rect(x, y, x + (w + 2) / 4, y + (w + 2) / 4)).collect()
        }
        // The arrows of Powerline prompts.
        '\u{e0b0}' => (0..h).map(|y| rect(0, y, y.min(h - 1 - y) + 1, y + 1)).collect(),
        '\u{e0b2}' => (0..h).map(|y| rect(w - 1 - y.min(h - 1 - y), y, w, y + 1)).collect(),
        _ => return None,
    })
}

fn weights(arms: u16) -> [u16; 4] {
    [12, 8, 4, 0].map(|shift| arms >> shift & 0xf)
}

fn arms(arms: u16, w: i32, h: i32) -> Vec<Rect> {
    let [up, right, down, left] = weights(arms);
    let (cx, cy) = ((w - 1) / 2, (h - 1) / 2);
    let mut rects = Vec::new();
    rects.extend(strokes(up, down, [left, right]).map(|(a, b, end)| rect(cx + a, 0, cx + b, cy + end + 1)));
    rects.extend(strokes(down, up, [left, right]).map(|(a, b, end)| rect(cx + a, cy - end, cx + b, h)));
    rects.extend(strokes(left, right, [up, down]).map(|(a, b, end)| rect(0, cy + a, cx + end + 1, cy + b)));
    rects.extend(strokes(right, left, [up, down]).map(|(a, b, end)| rect(cx - end, cy + a, w, cy + b)));
    rects
}

/// Each stroke of an arm: its two edges, from the cell's middle, and how far past the middle it goes.
fn strokes(weight: u16, opposite: u16, sides: [u16; 2]) -> impl Iterator<Item = (i32, i32, i32)> {
    // From the middle to either stroke of a double line.
    const GAP: i32 = 2;
    let end = match sides {
        [DOUBLE, DOUBLE] if opposite == 0 => -GAP,
        [DOUBLE, _] | [_, DOUBLE] => GAP,
        [HEAVY, _] | [_, HEAVY] => 1,
        _ => 0,
    };
    // The inner stroke of a double corner stops early, and the outer one goes round it.
    let double_end = |near, far| match (near, far) {
        (DOUBLE, _) => -GAP,
        (_, DOUBLE) => GAP,
        _ => 0,
    };
    let [before, after] = sides;
    match weight {
        0 => vec![],
        HEAVY => vec![(-1, 2, end)],
        DOUBLE => vec![(-GAP, 1 - GAP, double_end(before, after)), (GAP, GAP + 1, double_end(after, before))],
        _ => vec![(0, 1, end)],
    }
    .into_iter()
}

fn dashes(line: u16, w: i32, h: i32) -> Vec<Rect> {
    let Rect { left, top, right, bottom, .. } = arms(line, w, h)[0];
    let [up, ..] = weights(line);
    let dash = |i: i32| match up {
        0 => rect(i * w / 2, top, (i + 1) * w / 2 - w / 5, bottom),
        _ => rect(left, i * h / 2, right, (i + 1) * h / 2 - h / 5),
    };
    vec![dash(0), dash(1)]
}

/// A rounded corner: a quarter circle, pixel by pixel, and a stroke from each end to the edge.
fn arc(arms: u16, w: i32, h: i32) -> Vec<Rect> {
    let [up, right, ..] = weights(arms);
    let cx = (w - 1) / 2;
    let cy = (h - 1) / 2;
    let radius = (w - 1) / 2;
    let (dx, dy) = (if right == 0 { -1 } else { 1 }, if up == 0 { 1 } else { -1 });
    let mut rects = vec![
        if right == 0 { rect(0, cy, cx - radius + 1, cy + 1) } else { rect(cx + radius, cy, w, cy + 1) },
        if up == 0 { rect(cx, cy + radius, cx + 1, h) } else { rect(cx, 0, cx + 1, cy - radius + 1) },
    ];
    for (i, j) in (0..radius).flat_map(|i| (0..radius).map(move |j| (i, j))) {
        let off_circle = (f64::from(radius - i).hypot(f64::from(radius - j)) - f64::from(radius)).abs();
        if off_circle < 1.0 {
            let (x, y) = (cx + dx * i, cy + dy * j);
            rects.push(Rect { opacity: (255.0 * (1.0 - off_circle)) as u8, ..rect(x, y, x + 1, y + 1) });
        }
    }
    rects
}
