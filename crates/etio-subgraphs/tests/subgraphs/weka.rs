//! Compares the information gain with that computed by Weka, which `scripts/test` installs.

use std::process::Command;

use etio_subgraphs::Classes;

const COLUMNS: usize = 150;

#[test]
#[ignore = "needs Java tools; `scripts/test jvm` runs it"]
fn gains_are_those_of_weka() {
    let mut random = fastrand::Rng::with_seed(1);
    for (rows, kinds) in [(12, 2), (100, 2), (60, 3)] {
        let of_graph: Vec<u32> = (0..rows).map(|row| row % 5 % kinds).collect();
        let column = |_| {
            let noise = random.u32(1..12);
            let shift = random.u32(0..8);
            let wrap = random.u32(4..20);
            Vec::from_iter(
                of_graph.iter().map(|class| (random.u32(..noise) + shift * class) % wrap),
            )
        };
        let columns: Vec<Vec<u32>> = (0..COLUMNS).map(column).collect();

        let mut table = "@relation gains\n".to_owned();
        table.extend((0..COLUMNS).map(|column| format!("@attribute c{column} numeric\n")));
        table += "@attribute class {0,1,2}\n@data\n";
        for (row, class) in of_graph.iter().enumerate() {
            table.extend(columns.iter().map(|column| format!("{},", column[row])));
            table += &format!("{class}\n");
        }
        let file = tempfile::Builder::new().suffix(".arff").tempfile().unwrap();
        std::fs::write(&file, table).unwrap();
        let mut weka = Command::new("java");
        weka.args([
            "-cp",
            "/usr/share/java/weka.jar",
            "weka.attributeSelection.InfoGainAttributeEval",
        ]);
        let output = weka.arg("-i").arg(file.path()).output().unwrap();

        let classes = Classes::new(of_graph);
        let mut compared = 0;
        for line in String::from_utf8_lossy(&output.stdout).lines() {
            if let [gain, _, name] = line.split_whitespace().collect::<Vec<_>>()[..]
                && let (Ok(gain), Ok(column)) = (gain.parse::<f64>(), name[1..].parse::<usize>())
            {
                let values = (0..).zip(columns[column].iter().map(|&value| f64::from(value)));
                let own = classes.gain(values.filter(|&(_, value)| value != 0.0));
                assert!((own - gain).abs() < 1e-3, "{name} of {rows}: {own} is not {gain}");
                compared += 1;
            }
        }
        assert_eq!(compared, COLUMNS, "{}", String::from_utf8_lossy(&output.stderr));
    }
}
