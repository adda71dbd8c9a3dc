//! Reads the output of `report --csv -n`.

use std::collections::BTreeMap;

/// One event's header and table.
#[derive(Debug, Default)]
pub struct Report {
    header: BTreeMap<String, String>,
    columns: Vec<String>,
    pub rows: Vec<Row>,
}

#[derive(Debug)]
pub struct Row(BTreeMap<String, String>);

impl Row {
    pub fn text(&self, column: &str) -> &str {
        self.0
            .get(column)
            .unwrap_or_else(|| panic!("no column {column} in {self:?}"))
    }

    /// A percentage, as a share from 0 to 1.
    pub fn share(&self, column: &str) -> f64 {
        self.text(column)
            .trim_end_matches('%')
            .parse::<f64>()
            .unwrap()
            / 100.0
    }

    pub fn samples(&self) -> u64 {
        self.text("Sample").parse().unwrap()
    }
}

impl Report {
    pub fn parse_all(text: &str) -> Vec<Report> {
        let mut reports: Vec<Report> = Vec::new();
        for line in text.lines().filter(|line| !line.is_empty()) {
            if line.starts_with("Event: ") {
                reports.push(Report::default());
            }
            if let Some(report) = reports.last_mut() {
                report.add_line(line);
            }
        }
        reports
    }

    fn add_line(&mut self, line: &str) {
        if !self.columns.is_empty() {
            let cells = split_cells(line);
            assert_eq!(cells.len(), self.columns.len(), "a ragged row: {line}");
            self.rows
                .push(Row(self.columns.iter().cloned().zip(cells).collect()));
        } else if let Some((key, value)) = line.split_once(": ") {
            self.header.insert(key.to_owned(), value.to_owned());
        } else {
            self.columns = split_cells(line);
        }
    }

    pub fn event(&self) -> &str {
        self.header["Event"].split(' ').next().unwrap()
    }

    pub fn samples(&self) -> u64 {
        self.header["Samples"].parse().unwrap()
    }

    pub fn event_count(&self) -> u64 {
        self.header["Event count"].parse().unwrap()
    }

    /// The first row that has `value` in `column`.
    #[track_caller]
    pub fn row(&self, column: &str, value: &str) -> &Row {
        let found = self.rows.iter().find(|row| row.text(column) == value);
        found.unwrap_or_else(|| panic!("no {value} among {:?}", self.samples_by(column)))
    }

    /// Self samples for each value of `column`.
    pub fn samples_by(&self, column: &str) -> BTreeMap<String, u64> {
        let mut totals = BTreeMap::new();
        for row in &self.rows {
            *totals.entry(row.text(column).to_owned()).or_default() += row.samples();
        }
        totals
    }
}

fn split_cells(line: &str) -> Vec<String> {
    let mut is_quoted = false;
    let cells = line.split(|character| {
        is_quoted ^= character == '"';
        character == ',' && !is_quoted
    });
    let unquote = |cell: &str| match cell
        .strip_prefix('"')
        .and_then(|cell| cell.strip_suffix('"'))
    {
        Some(inside) => inside.replace("\"\"", "\""),
        None => cell.to_owned(),
    };
    cells.map(unquote).collect()
}
