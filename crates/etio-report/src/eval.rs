//! Precision and recall from `etio eval`, as text and CSV.

use std::io::{self, Write};

use etio_core::counted;
use etio_eval::{Evaluation, Score};

use crate::csv_writer::CsvWriter;
use crate::terminal::{FAINT, STRONG, escaped};

pub fn text(evaluation: &Evaluation, out: &mut dyn Write) -> io::Result<()> {
    let [precision, recall] = percentages(evaluation.total);
    let judged = counted(evaluation.judged, "revision");
    writeln!(out, "{STRONG}Precision {precision}, recall {recall}{STRONG:#}, on {judged}\n")?;
    let width = evaluation.rows.iter().map(|row| row.name.len()).max().unwrap_or(0);
    writeln!(out, "{FAINT}{:width$}    right  wrong  missed  precision  recall{FAINT:#}", "")?;
    for row in &evaluation.rows {
        let Score { right, wrong, missed } = row.score;
        let [precision, recall] = percentages(row.score);
        let name = escaped(&row.name);
        writeln!(
            out,
            "{name:width$}  {right:7}  {wrong:5}  {missed:6}  {precision:>9}  {recall:>6}"
        )?;
    }
    writeln!(out, "\n{FAINT}--format json names the revisions behind each mistake.{FAINT:#}")
}

pub fn csv(evaluation: &Evaluation, out: &mut dyn Write) -> io::Result<()> {
    let header =
        ["name", "true_positives", "false_positives", "false_negatives", "precision", "recall"];
    let mut table = CsvWriter::new(&header, out)?;
    for row in &evaluation.rows {
        let score = row.score;
        let [right, wrong, missed] =
            [score.right, score.wrong, score.missed].map(|count| count.to_string());
        let [precision, recall] = [score.precision(), score.recall()]
            .map(|it| it.map(|it| it.to_string()).unwrap_or_default());
        table.row(&[&row.name, &right, &wrong, &missed, &precision, &recall])?;
    }
    table.finish()
}

fn percentages(score: Score) -> [String; 2] {
    [score.precision(), score.recall()]
        .map(|share| share.map_or("-".to_owned(), |it| format!("{:.1}%", 100.0 * it)))
}
