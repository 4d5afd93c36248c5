//! Rows of text as aligned columns or as Markdown. A cell stays one cell, whatever it holds.

pub(super) struct Table(pub(super) Vec<Vec<String>>);

impl Table {
    pub(super) fn text(&self) -> String {
        let rows: Vec<Vec<String>> =
            self.0.iter().map(|row| row.iter().map(|it| inert(it)).collect()).collect();
        let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
        let widths: Vec<usize> = (0..rows.first().map_or(0, Vec::len)).filter_map(width).collect();
        let line = |row: &Vec<String>| {
            let cells = row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}  "));
            cells.collect::<String>().trim_end().to_owned() + "\n"
        };
        rows.iter().map(line).collect()
    }

    pub(super) fn markdown(&self) -> String {
        let line = |row: &Vec<String>| {
            row.iter().map(|cell| format!("| {} ", markdown(cell))).collect::<String>() + "|\n"
        };
        let Some((head, body)) = self.0.split_first() else { return String::new() };
        line(head) + &"|---".repeat(head.len()) + "|\n" + &body.iter().map(line).collect::<String>()
    }
}

/// `text` without the control characters that would break a line or drive a terminal.
pub(super) fn inert(text: &str) -> String {
    text.replace(char::is_control, " ")
}

pub(super) fn markdown(text: &str) -> String {
    let escape = |it: char| "\\`*_[]<>|&~".contains(it).then_some('\\').into_iter().chain([it]);
    inert(text).chars().flat_map(escape).collect()
}
