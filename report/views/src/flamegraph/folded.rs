//! Tiles as the folded stacks that inferno reads.
//!
//! A frame's name there is its tile's number. That format would split a real name at a semicolon
//! and take its last word for a count, and a number leads from inferno's output back to the tile.

use super::tile::Tile;

/// A tile whose children are still being listed.
struct Open {
    /// The length of its caller's stack, as text.
    start: usize,
    /// The width that no child has taken.
    rest: u64,
}

/// From left to right. A tile's children come before its own line, so they start at its left edge.
pub fn lines(tiles: &[Tile]) -> Vec<String> {
    let (mut lines, mut stack) = (Vec::new(), String::new());
    let mut path: Vec<Open> = Vec::new();
    for number in 0..=tiles.len() {
        let depth = tiles.get(number).map_or(0, |tile| tile.depth);
        for Open { start, rest } in path.drain(depth.min(path.len())..).rev() {
            if rest > 0 {
                lines.push(format!("{} {rest}", stack.trim_end_matches(';')));
            }
            stack.truncate(start);
        }
        let Some(tile) = tiles.get(number) else { break };
        let mut rest = tile.width;
        if let Some(caller) = path.last_mut() {
            // Sums of absurd weights saturate, so children can outweigh their parent.
            rest = rest.min(caller.rest);
            caller.rest -= rest;
        }
        let start = stack.len();
        path.push(Open { start, rest });
        stack += &format!("{number};");
    }
    lines
}
