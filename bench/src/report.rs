//! Tables and the chart. A ratio is taken within each round, and then summarised.

/// One figure for each round.
pub type Samples = Vec<f64>;

#[derive(Default)]
pub struct Report {
    /// What the chart shows: the work, and each peer's cost over ours.
    bars: Vec<(String, String, f64)>,
}

/// Runs each of `count` contenders once a round. Gives each one's figures.
pub fn interleaved(
    rounds: usize,
    count: usize,
    mut measure: impl FnMut(usize) -> f64,
) -> Vec<Samples> {
    let mut samples = vec![Vec::new(); count];
    for round in 0..rounds {
        for contender in (0..count).map(|at| (at + round) % count) {
            samples[contender].push(measure(contender));
        }
    }
    samples
}

/// The least, the median and the most.
fn spread(mut samples: Samples) -> [f64; 3] {
    samples.sort_by(f64::total_cmp);
    let last = samples.len() - 1;
    [samples[0], samples[last / 2].midpoint(samples[last.div_ceil(2)]), samples[last]]
}

pub fn median(samples: &Samples) -> f64 {
    spread(samples.clone())[1]
}

pub fn figure(value: f64) -> String {
    let decimals = if value < 10.0 { 2 } else { usize::from(value < 100.0) };
    format!("{value:.decimals$}")
}

pub fn heading(title: &str, columns: &[&str]) {
    println!(
        "\n### {title}\n\n| Work | {} |\n|---|{}",
        columns.join(" | "),
        "---|".repeat(columns.len())
    );
}

impl Report {
    /// Prints our figure, and each other contender's ratio to it. Ours comes first.
    pub fn row(&mut self, work: &str, unit: &str, names: &[&str], samples: &[Samples]) {
        let mut line = format!("| {work} | {} {unit} |", figure(median(&samples[0])));
        let mut best: Option<(f64, &str)> = None;
        for (name, theirs) in names.iter().zip(samples).skip(1) {
            let [least, middle, most] = spread(
                theirs.iter().zip(&samples[0]).map(|(theirs, ours)| theirs / ours).collect(),
            );
            line += &format!(" {}x ({}–{}) |", figure(middle), figure(least), figure(most));
            let is_peer = !name.starts_with("floor") && !name.starts_with("mcp-caps");
            if is_peer && best.is_none_or(|it| middle < it.0) {
                best = Some((middle, name));
            }
        }
        println!("{line}");
        self.bars.extend(best.map(|(ratio, peer)| (work.into(), peer.into(), ratio)));
    }

    pub fn chart(&self) -> String {
        const LEFT: f64 = 330.0;
        const UNIT: f64 = 36.0;
        const LONGEST: f64 = 10.0;
        let height = 50 + 22 * self.bars.len();
        let mut svg = format!(
            r##"<svg xmlns="http://www.w3.org/2000/svg" width="860" height="{height}" font-family="sans-serif" font-size="13">
<rect width="100%" height="100%" fill="#fff"/>
<text x="10" y="20" font-weight="bold">The best peer's cost over that of mcp-caps. Longer is better; the line is parity; bars stop at {LONGEST}x.</text>
"##
        );
        for (index, (work, peer, ratio)) in self.bars.iter().enumerate() {
            let (top, width) = (36 + 22 * index, ratio.min(LONGEST) * UNIT);
            let (baseline, colour) = (top + 13, if *ratio < 1.0 { "#d08770" } else { "#5e81ac" });
            svg += &format!(
                r#"<text x="{}" y="{baseline}" text-anchor="end">{work}</text><rect x="{LEFT}" y="{top}" width="{width:.0}" height="16" fill="{colour}"/><text x="{:.0}" y="{baseline}">{}x {peer}</text>
"#,
                LEFT - 8.0,
                LEFT + width.max(UNIT) + 6.0,
                figure(*ratio),
            );
        }
        svg + &format!("<path d=\"M{} 30V{height}\" stroke=\"#333\"/>\n</svg>\n", LEFT + UNIT)
    }
}
