//! The cells of a line of a table, as a device prints it or a spreadsheet saves it again.

/// What may stand between the thousands of a number.
const GROUP_MARKS: [char; 6] = [',', '.', ' ', '\u{a0}', '\u{202f}', '\''];
/// A time whose last digit stands for more than 10³ ns is too coarse to judge a frame by.
const COARSEST_PLACE: i32 = 3;

/// Without quotes, padding and the empty cells at the end.
pub fn cells(line: &str) -> Vec<&str> {
    // A comma comes last, since beside another separator it is part of a number.
    let separator = ['\t', ';'].into_iter().find(|&it| line.contains(it));
    let separator = separator.unwrap_or(',');
    let mut is_quoted = false;
    let cells = line.split(|character| {
        is_quoted ^= character == '"';
        character == separator && !is_quoted
    });
    let mut cells: Vec<_> = cells.map(|it| it.trim().trim_matches('"').trim()).collect();
    while cells.pop_if(|cell| cell.is_empty()).is_some() {}
    cells
}

/// A line of one cell, without the quotes and empty cells that a spreadsheet adds.
pub fn only_cell(line: &str) -> &str {
    line.trim_start_matches('"')
        .trim_end_matches(['"', ',', ';', '\t', ' '])
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BadNumber {
    /// Such as `5.00002E+12`, which is how Excel saves a long number unless told otherwise.
    Rounded,
    NotANumber,
}

/// Also reads `12.0`, `1,234,567` and `1.234567E+6`. What is too large becomes the maximum.
pub fn whole_number(cell: &str) -> Result<i64, BadNumber> {
    if let Ok(number) = cell.parse() {
        return Ok(number);
    }
    let number = match cell.split_once(['E', 'e']) {
        Some((digits, exponent)) => return scientific(digits, exponent),
        None => grouped(cell),
    };
    number.ok_or(BadNumber::NotANumber)
}

/// Whether the cell holds a number, exact or not.
pub fn is_number(cell: &str) -> bool {
    whole_number(cell) != Err(BadNumber::NotANumber)
}

fn scientific(digits: &str, exponent: &str) -> Result<i64, BadNumber> {
    let digits = digits.replace(',', ".");
    let value = format!("{digits}e{exponent}").parse::<f64>();
    let (Ok(value), Ok(exponent)) = (value, exponent.parse::<i16>()) else {
        return Err(BadNumber::NotANumber);
    };
    let decimals = digits.split_once('.').map_or(0, |it| it.1.len().min(99));
    // Android writes the largest number for "none", and no real time comes near it.
    if value > 9e18 {
        Ok(i64::MAX)
    } else if value > 0.0 && i32::from(exponent) - decimals as i32 > COARSEST_PLACE {
        Err(BadNumber::Rounded)
    } else {
        Ok(value.round() as i64)
    }
}

fn grouped(cell: &str) -> Option<i64> {
    let whole = match cell.rsplit_once(['.', ',']) {
        Some((whole, fraction))
            if fraction.bytes().all(|digit| digit == b'0')
                && (fraction.len() != 3 || !whole.contains(GROUP_MARKS)) =>
        {
            whole
        }
        _ => cell,
    };
    if !whole.split(GROUP_MARKS).skip(1).all(|it| it.len() == 3) {
        return None;
    }
    // A spreadsheet keeps 15 digits, which rounds Android's "none" up past the maximum.
    let number: i128 = whole.replace(GROUP_MARKS, "").parse().ok()?;
    Some(number.clamp(i64::MIN.into(), i64::MAX.into()) as i64)
}

#[test]
fn numbers_are_read_in_every_spelling_that_keeps_their_digits() {
    for cell in [
        "5000016666000",
        "5000016666000.0",
        "5,000,016,666,000",
        "5.000.016.666.000,00",
        "5\u{a0}000\u{a0}016\u{a0}666\u{a0}000",
        "5.000016666E+12",
        "5,000016666E+12",
    ] {
        assert_eq!(whole_number(cell), Ok(5_000_016_666_000), "{cell}");
    }
    for cell in ["9.22337E+18", "9223372036854780000"] {
        assert_eq!(whole_number(cell), Ok(i64::MAX), "{cell}");
    }
    assert_eq!(whole_number("5.00002E+12"), Err(BadNumber::Rounded));
    for cell in ["", ".", "NaN", "inf", "#REF!", "16.67", "Frame", "1e"] {
        assert_eq!(whole_number(cell), Err(BadNumber::NotANumber), "{cell}");
    }
}
