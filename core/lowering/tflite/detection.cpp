#include <algorithm>
#include <array>
#include <cmath>

#include "core/kernels/moving/movement.h"
#include "core/kernels/spatial/suppression.h"
#include "core/lowering/tflite/operators.h"

/// The last step of an SSD: decodes boxes against their anchors, and keeps the best that do not overlap.
namespace ql::tflite {
namespace {

struct DetectionOptions {
  std::int64_t detections;
  std::int64_t classesPerDetection;
  std::int64_t detectionsPerClass;
  std::int64_t classes;
  bool perClass;
  float lowestScore;
  float overlapLimit;
  std::array<float, 4> scales;  ///< Of y, x, height and width.
};

struct Detection {
  std::int64_t box;
  std::int64_t label;
  float score;
};

/// Encodings and anchors are centre and size; keypoints may follow an encoding.
std::vector<float> decodeCorners(const Tensor& encodings, const Tensor& anchors,
                                 const std::array<float, 4>& scales) {
  std::vector<float> corners(anchors.size());
  for (std::int64_t box = 0; box < anchors.dim(0); ++box) {
    const float* code = &encodings.values<float>()[box * encodings.dim(2)];
    const float* anchor = &anchors.values<float>()[box * 4];
    for (const int axis : {0, 1}) {
      const auto centre =
          static_cast<float>(double{code[axis]} / scales[axis] * anchor[axis + 2] + anchor[axis]);
      const auto half =
          static_cast<float>(0.5 * std::exp(double{code[axis + 2]} / scales[axis + 2]) * anchor[axis + 2]);
      corners[box * 4 + axis] = centre - half;
      corners[box * 4 + axis + 2] = centre + half;
    }
  }
  return corners;
}

Ints survivors(std::span<const float> corners, const Tensor& scores, std::int64_t most,
               const DetectionOptions& options) {
  const float justBelow = std::nextafter(options.lowestScore, -std::numeric_limits<float>::infinity());
  return suppressNonMaxima(corners, scores.values<float>(), {most, options.overlapLimit, justBelow});
}

void keepBest(std::vector<Detection>& found, std::int64_t most) {
  std::ranges::stable_sort(found, std::greater(), &Detection::score);
  found.resize(std::min(std::ssize(found), most));
}

/// `scores` is [boxes, classes].
std::vector<Detection> suppressPerClass(std::span<const float> corners, const Tensor& scores,
                                        const DetectionOptions& options) {
  std::vector<Detection> found;
  for (std::int64_t label = 0; label < options.classes; ++label) {
    const Tensor column = sliceAxis(scores, 1, label, label + 1);
    for (const std::int64_t box :
         survivors(corners, column, std::min(options.detectionsPerClass, options.detections), options))
      found.push_back({box, label, column.values<float>()[box]});
    keepBest(found, options.detections);
  }
  return found;
}

/// Each box competes with its best score, and then reports its best classes.
std::vector<Detection> suppressAcrossClasses(std::span<const float> corners, const Tensor& scores,
                                             const DetectionOptions& options) {
  std::vector<Detection> found;
  for (const std::int64_t box :
       survivors(corners, reduce(ReduceOp::Max, scores, {1}, false), options.detections, options)) {
    std::vector<Detection> labels;
    labels.reserve(options.classes);
    for (std::int64_t label = 0; label < options.classes; ++label)
      labels.push_back({box, label, scores.values<float>()[box * options.classes + label]});
    keepBest(labels, options.classesPerDetection);
    found.insert(found.end(), labels.begin(), labels.end());
  }
  return found;
}

Tensors detect(const Tensors& in, const DetectionOptions& options) {
  const std::int64_t boxes = in[2].dim(0);
  const auto holdsBoxes = [&](const Tensor& t, std::int64_t least) {
    return t.rank() == 3 && t.dim(0) == 1 && t.dim(1) == boxes && t.dim(2) >= least;
  };
  require(boxes > 0 && in[2].shape() == Shape{boxes, 4} && holdsBoxes(in[0], 4) &&
              holdsBoxes(in[1], options.classes),
          "boxes of shape {}, scores of shape {} and anchors of shape {} do not fit together",
          formatShape(in[0].shape()), formatShape(in[1].shape()), formatShape(in[2].shape()));
  const std::vector<float> corners = decodeCorners(in[0], in[2], options.scales);
  // A leading column, if there is one, is the background.
  const Tensor scores = sliceAxis(in[1], 2, -options.classes, INT64_MAX).reshaped({boxes, options.classes});
  const std::vector<Detection> found =
      (options.perClass ? suppressPerClass : suppressAcrossClasses)(corners, scores, options);

  const std::int64_t room = elementCount({options.detections, options.classesPerDetection});
  Tensors out{Tensor::zeros(DType::Float32, {1, room, 4}), Tensor::zeros(DType::Float32, {1, room}),
              Tensor::zeros(DType::Float32, {1, room})};
  const std::int64_t perBox = options.perClass ? 1 : std::min(options.classesPerDetection, options.classes);
  for (std::int64_t index = 0; index < found.size(); ++index) {
    const std::int64_t place =
        options.perClass ? index : index / perBox * options.classesPerDetection + index % perBox;
    std::copy_n(&corners[found[index].box * 4], 4, &out[0].mutableValues<float>()[place * 4]);
    out[1].mutableValues<float>()[place] = static_cast<float>(found[index].label);
    out[2].mutableValues<float>()[place] = found[index].score;
  }
  const std::int64_t count = std::ssize(found) / perBox;
  out.push_back(Tensor::filled(DType::Float32, {1}, static_cast<double>(count)));
  return out;
}

}  // namespace

void detectionPostProcess(NodeLowering& n) {
  // Writers of the options are free with their types: 10 may stand for 10.0.
  const auto real = [&](const char* name) {
    const bool whole = n.has(name) && std::holds_alternative<std::int64_t>(n.node().attributes.at(name));
    return whole ? static_cast<float>(n.attribute<std::int64_t>(name))
                 : static_cast<float>(n.attribute<double>(name));
  };
  const DetectionOptions options{
      .detections = n.attribute<std::int64_t>("max_detections"),
      .classesPerDetection = n.attribute<std::int64_t>("max_classes_per_detection"),
      .detectionsPerClass = n.integer("detections_per_class", 100),
      .classes = n.attribute<std::int64_t>("num_classes"),
      .perClass = n.flag("use_regular_nms"),
      .lowestScore = real("nms_score_threshold"),
      .overlapLimit = real("nms_iou_threshold"),
      .scales = {real("y_scale"), real("x_scale"), real("h_scale"), real("w_scale")}};
  require(options.detections > 0 && options.classesPerDetection > 0 && options.classes > 0,
          "the numbers of detections and classes must be positive");
  // Notes that exporters leave for the converter.
  n.ignore({"_output_quantized", "_support_output_type_float_in_quantized_op"});
  Slots in = n.inputs(3, 3);
  for (SlotId& slot : in) {
    if (isQuantized(n, slot)) slot = emitDequantized(n, slot);
  }
  n.emitMany({.op = "NonMaxSuppression"}, in, {n.output(0), n.output(1), n.output(2), n.output(3)},
             [options](const Tensors& t) { return detect(t, options); });
}

}  // namespace ql::tflite
