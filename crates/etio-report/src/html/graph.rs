//! A small graph as SVG. The crate `layout` computes the positions, and this module draws the
//! shapes, so that they get the page's own colours.

use layout::core::base::Orientation;
use layout::core::format::{ClipHandle, RenderBackend};
use layout::core::geometry::Point;
use layout::core::style::{LineStyleKind, StyleAttr};
use layout::std_shapes::shapes::{Arrow, Element, LineEndKind, ShapeKind};
use layout::topo::layout::VisualGraph;
use maud::{Markup, html};

use crate::page::Graph;
use crate::terminal::clipped;

const MAX_LABEL_LENGTH: usize = 40;
/// The width of a character in pixels, in the style sheet's font for graphs.
const LETTER_WIDTH: f64 = 7.3;
const MARGIN: f64 = 12.0;
/// The library leaves this much room for each letter of a label.
const FONT_SIZE: usize = 8;

pub(super) fn draw(Graph { vertices, edges, is_directed }: &Graph) -> Markup {
    let mut graph = VisualGraph::new(Orientation::TopToBottom);
    let mut canvas = Canvas::default();
    let style = StyleAttr { font_size: FONT_SIZE, ..StyleAttr::simple() };
    let class = |is_marked: bool| if is_marked { "marked" } else { "plain" };
    let handles = Vec::from_iter(vertices.iter().map(|(label, is_marked)| {
        let label = clipped(label, MAX_LABEL_LENGTH);
        let size = Point::new(label.chars().count() as f64 * LETTER_WIDTH + 20.0, 28.0);
        graph.add_node(Element::create_with_properties(
            ShapeKind::new_box(&label),
            style.clone(),
            Orientation::LeftToRight,
            size,
            class(*is_marked),
        ))
    }));
    for (from, to, label, is_marked) in edges {
        let head = if *is_directed { LineEndKind::Arrow } else { LineEndKind::None };
        let label = clipped(label, MAX_LABEL_LENGTH);
        let arrow = Arrow::with_properties(
            LineEndKind::None,
            head,
            LineStyleKind::Normal,
            &label,
            &style,
            class(*is_marked),
            &None,
            &None,
        );
        graph.add_edge(arrow, handles[*from], handles[*to]);
    }
    if !vertices.is_empty() {
        graph.do_it(false, false, false, &mut canvas);
    }
    let (min, max) = canvas.bounds.unwrap_or((Point::zero(), Point::zero()));
    let [width, height] = [max.x - min.x, max.y - min.y].map(|it| (it + 2.0 * MARGIN).ceil());
    let view_box = format!("{:.0} {:.0} {width} {height}", min.x - MARGIN, min.y - MARGIN);
    html! {
        div .graph tabindex="0" {
            svg width=(width) height=(height) viewBox=(view_box) {
                marker #head viewBox="0 0 8 8" refX="8" refY="4" markerWidth="8" markerHeight="8"
                    markerUnits="userSpaceOnUse" orient="auto-start-reverse" {
                    path d="M0 0L8 4L0 8z" {}
                }
                @for shape in canvas.shapes.iter().chain(&canvas.labels) { (shape) }
            }
        }
    }
}

#[derive(Default)]
struct Canvas {
    shapes: Vec<Markup>,
    labels: Vec<Markup>,
    bounds: Option<(Point, Point)>,
}

impl Canvas {
    /// Extends the bounds of the picture to include the point.
    fn cover(&mut self, point: Point) {
        let (min, max) = self.bounds.get_or_insert((point, point));
        *min = Point::new(min.x.min(point.x), min.y.min(point.y));
        *max = Point::new(max.x.max(point.x), max.y.max(point.y));
    }
}

impl RenderBackend for Canvas {
    fn draw_rect(
        &mut self,
        at: Point,
        size: Point,
        _: &StyleAttr,
        class: Option<String>,
        _: Option<ClipHandle>,
    ) {
        [at, at.add(size)].into_iter().for_each(|corner| self.cover(corner));
        let [x, y, width, height] = [at.x, at.y, size.x, size.y].map(f64::round);
        self.shapes
            .push(html! { rect class=[class] x=(x) y=(y) width=(width) height=(height) rx="6" {} });
    }

    fn draw_text(&mut self, at: Point, text: &str, _: &StyleAttr) {
        let half = Point::new(text.chars().count() as f64 * LETTER_WIDTH / 2.0, 0.0);
        [at.sub(half), at.add(half)].into_iter().for_each(|end| self.cover(end));
        self.labels.push(html! { text x=(at.x.round()) y=(at.y.round()) { (text) } });
    }

    /// `path` is a Bézier curve. Its first pair is the start and a control point. Each further
    /// pair is a control point and the point that the curve passes through next.
    fn draw_arrow(
        &mut self,
        path: &[(Point, Point)],
        _: bool,
        heads: (bool, bool),
        style: &StyleAttr,
        class: Option<String>,
        text: &str,
    ) {
        let mut curve = String::new();
        for (index, &(first, second)) in path.iter().enumerate() {
            let (before, between) = [("M", "C"), (" ", " "), ("S", " ")][index.min(2)];
            curve += &format!(
                "{before}{:.0} {:.0}{between}{:.0} {:.0}",
                first.x, first.y, second.x, second.y
            );
            [first, second].into_iter().for_each(|point| self.cover(point));
        }
        let [start, end] = [heads.0, heads.1].map(|has_head| has_head.then_some("url(#head)"));
        let class = class.unwrap_or_default();
        self.shapes
            .push(html! { path .edge .(class) d=(curve) marker-start=[start] marker-end=[end] {} });
        if !text.is_empty() {
            self.draw_text(path[path.len() / 2].1, text, style);
        }
    }

    fn draw_line(&mut self, _: Point, _: Point, _: &StyleAttr, _: Option<String>) {}

    fn draw_circle(&mut self, _: Point, _: Point, _: &StyleAttr, _: Option<String>) {}

    fn create_clip(&mut self, _: Point, _: Point, _: usize) -> ClipHandle {
        0
    }
}
