#include "core/report/html/section.h"
#include "core/report/html/svg_graph.h"
#include "core/report/html/template.h"

namespace ql {
namespace {

using namespace layout;

// A page cannot open a group, so groups close only where the graph would otherwise be too large to send.
constexpr int kMostShown = 2000;

std::string paneOf(SvgGraphs& graphs, const ModelPtr& model, const std::string& role,
                   const Measured& measured) {
  Drawing drawing = drawModel(model, Spelling::Folded);
  for (Card& card : drawing.cards) {
    for (Row& row : card.rows) {
      if (row.showsNumber) row.text = tr("scalar");
    }
  }
  std::vector<Overlay> overlays;
  if (measured.comparison) {
    overlays.push_back(makeOverlay(drawing, ColorMode::OwnError, measured));
    overlays.push_back(makeOverlay(drawing, ColorMode::AccumulatedError, measured));
    // The style sheet knows them by their places.
    const bool ofDevice = hasDeviceFigures(*measured.comparison);
    if (measured.comparison->shares.samples > 0 || ofDevice)
      overlays.push_back(makeOverlay(drawing, ColorMode::Share, measured));
    if (ofDevice) {
      overlays.push_back(makeOverlay(drawing, ColorMode::OnDevice, measured));
      overlays.push_back(makeOverlay(drawing, ColorMode::DeviceToFile, measured));
    }
  } else {
    overlays.push_back(makeOverlay(drawing, ColorMode::Precision, measured));
  }
  const Scene scene = layOut(std::make_shared<Drawing>(std::move(drawing)), {.mostShown = kMostShown});
  const Path& other =
      (measured.comparison != nullptr ? measured.comparison->models[opposite(measured.side)] : model)
          ->file->path;
  return fillTemplate("pane.html", {{"role", role},
                                    {"file", nameApartFrom(model->file->path, other)},
                                    {"zoomIn", tr("Zoom in")},
                                    {"zoomOut", tr("Zoom out")},
                                    {"fit", tr("Fit the width")},
                                    {"graph", graphs.paint(scene, overlays)}});
}

std::string swatchesOf(const std::vector<LegendStop>& light, const std::vector<LegendStop>& dark) {
  std::string html;
  for (std::size_t stop = 0; stop < light.size(); ++stop) {
    html += fmt::format(R"(<span style="--l:{};--d:{}">{}</span>)", light[stop].color.hex(),
                        dark[stop].color.hex(), escapeForHtml(light[stop].label));
  }
  return html;
}

}  // namespace

void writeGraphsSection(HtmlSection& section, const Results& results) {
  if ((!results.comparison && !results.model) || results.lacksModels()) return;
  SvgGraphs graphs;
  const ColorMode mode = results.comparison ? ColorMode::OwnError : ColorMode::Precision;
  std::map<std::string, std::string> fields{
      {"classes", swatchesOf(legendOf(mode, Scheme::Light), legendOf(mode, Scheme::Dark))},
      {"hint", tr("Drag to pan. Hold Ctrl and turn the wheel to zoom.")}};
  if (const Comparison* comparison = results.comparison.get()) {
    section.open("graphs", tr("Graphs"));
    if (results.difference) section.paragraph(results.difference->summary);
    for (const Side side : kSides) {
      fields["panes"] += paneOf(graphs, comparison->models[side],
                                side == Side::Reference ? tr("Reference") : tr("Quantized"),
                                {.comparison = comparison, .side = side});
    }
    fields["scale"] = swatchesOf(errorScaleStops(Scheme::Light), errorScaleStops(Scheme::Dark));
    if (comparison->shares.samples > 0) {
      fields["share"] = tr("Share of the loss");
      fields["shares"] =
          swatchesOf(legendOf(ColorMode::Share, Scheme::Light), legendOf(ColorMode::Share, Scheme::Dark));
    }
    if (hasDeviceFigures(*comparison)) {
      fields["onDevice"] = tr("On device");
      fields["deviceToFile"] = tr("Device to file");
    }
    fields["own"] = tr("Own error");
    fields["accumulated"] = tr("Accumulated error");
  } else {
    section.open("graphs", tr("Graph"));
    fields["panes"] = paneOf(graphs, results.model, tr("Model"), {});
  }
  fields["shared"] = graphs.sharedMarkup();
  section.markup(fillTemplate("graphs.html", fields));
}

}  // namespace ql
