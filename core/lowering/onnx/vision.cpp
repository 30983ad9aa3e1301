#include <algorithm>
#include <cmath>

#include "core/kernels/moving/indexing.h"
#include "core/kernels/products/matmul.h"
#include "core/kernels/spatial/sampling.h"
#include "core/kernels/spatial/suppression.h"
#include "core/kernels/spatial/window_taps.h"
#include "core/lowering/onnx/common.h"

/// Resizing, sampling and detection.
namespace ql::onnx_ops {
namespace {

enum class AspectPolicy : std::uint8_t { Stretch, NotLarger, NotSmaller };

std::int64_t scaledLength(double length) {
  require(length >= 0 && length < 0x1p56, "a length of {} is out of range", length);
  return static_cast<std::int64_t>(length);
}

/// `in` is x, region, scales and sizes.
std::vector<ResizedAxis> resizedAxes(const Tensors& in, const Ints& named, AspectPolicy policy) {
  const Tensor& x = in[0];
  const Ints numbers = named.empty() ? axesFrom(0, x.rank()) : named;
  const std::int64_t count = std::ssize(numbers);
  const bool bySizes = in[3].size() > 0;
  const Tensor& given = bySizes ? in[3] : in[2];
  require(given.size() == count, "{} values are given for {} axes", given.size(), count);
  std::vector<ResizedAxis> axes;
  double common = policy == AspectPolicy::NotLarger ? HUGE_VAL : 0;
  for (std::int64_t i = 0; i < count; ++i) {
    ResizedAxis axis{.axis = resolveAxis(numbers[i], x.rank()), .scale = bySizes ? 0 : given.at(i)};
    const auto length = static_cast<double>(x.dim(axis.axis));
    // Runtimes multiply in float32, where 10 times 0.7 is 7.
    axis.length = scaledLength(bySizes ? given.at(i) : static_cast<float>(length * axis.scale));
    if (in[1].size() == 2 * count) {
      axis.cropBegin = in[1].at(i);
      axis.cropEnd = in[1].at(count + i);
    }
    const double ratio = given.at(i) / length;
    common = policy == AspectPolicy::NotLarger ? std::min(common, ratio) : std::max(common, ratio);
    axes.push_back(axis);
  }
  if (!bySizes || policy == AspectPolicy::Stretch) return axes;
  for (ResizedAxis& axis : axes) {
    axis.scale = common;
    axis.length = scaledLength(std::round(common * static_cast<double>(x.dim(axis.axis))));
  }
  return axes;
}

void lowerResize(NodeLowering& n) {
  const ResizeOptions options{
      .interpolation = choice<Interpolation>(n, "mode", {"nearest", "linear", "cubic"}),
      .coordinates =
          choice<Coordinates>(n, "coordinate_transformation_mode",
                              {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                               "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"}),
      .nearest = choice<NearestRule>(n, "nearest_mode",
                                     {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}),
      .cubicCoefficient = n.real("cubic_coeff_a", -0.75),
      .excludeOutside = n.flag("exclude_outside"),
      .antialias = n.flag("antialias"),
      .extrapolation = n.real("extrapolation_value", 0)};
  const auto policy =
      choice<AspectPolicy>(n, "keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  compute(n, n.inputs(1, 4), [=, axes = n.integers("axes")](const Tensors& in) {
    return resize(in[0], resizedAxes(in, axes, policy), options);
  });
}

/// Upsample, and Resize as opset 10 has it.
void lowerUpsample(NodeLowering& n) {
  const bool nearest = choiceIndex(n, "mode", {"nearest", "linear", "bilinear"}) == 0;
  const SlotId scales =
      n.has("scales") ? n.constant(Tensor::list(n.attribute<std::vector<double>>("scales"))) : n.input(1);
  n.emit({.op = "Resize"}, {n.input(), kNone, scales, kNone}, n.output(), [nearest](const Tensors& in) {
    Tensor result = in[0];
    for (const ResizedAxis& axis : resizedAxes(in, {}, AspectPolicy::Stretch)) {
      // The standard is silent on shrinking; ONNX Runtime rounds up there.
      result = resize(result, {axis},
                      {.interpolation = nearest ? Interpolation::Nearest : Interpolation::Linear,
                       .coordinates = Coordinates::Asymmetric,
                       .nearest = axis.scale < 1 ? NearestRule::Ceil : NearestRule::Floor});
    }
    return result;
  });
}

void lowerGridSample(NodeLowering& n) {
  using enum Interpolation;
  constexpr std::array kModes{Linear, Linear, Nearest, Cubic, Cubic};
  const GridSampleOptions options{
      kModes.at(choiceIndex(n, "mode", {"linear", "bilinear", "nearest", "cubic", "bicubic"})),
      choice<Outside>(n, "padding_mode", {"zeros", "border", "reflection"}), n.flag("align_corners")};
  compute(n, n.inputs(2, 2), [options](const Tensors& in) { return gridSample(in[0], in[1], options); });
}

void lowerAffineGrid(NodeLowering& n) {
  compute(n, n.inputs(2, 2), [align = n.flag("align_corners")](const Tensors& in) {
    const Shape spatial = spatialShapeOf(in[1].toInts(), Layout::ChannelsFirst);
    const int axes = static_cast<int>(spatial.size());
    Tensors coordinates;
    for (int axis = axes - 1; axis >= 0; --axis) {
      const auto length = static_cast<double>(spatial[axis]);
      const Tensor line = mapElements(cast(countingUp(spatial[axis]), DType::Float64), [=](double i) {
        return align ? 2 * i / std::max(length - 1, 1.0) - 1 : (2 * i + 1) / length - 1;
      });
      coordinates.push_back(reshape(broadcastTo(alongAxis(line, axis, axes), spatial), {-1, 1}));
    }
    coordinates.push_back(Tensor::filled(DType::Float64, coordinates[0].shape(), 1));
    const Tensor points = cast(concat(coordinates, 1), infoOf(in[0].type()).storage);
    const Tensor grid = matmul(points, in[0], false, true);
    return cast(grid.reshaped(shapeIn(Layout::ChannelsLast, in[0].dim(0), axes, spatial)), in[0].type());
  });
}

template <bool HalfPixelByDefault>
void lowerRoiAlign(NodeLowering& n) {
  const char* name = "coordinate_transformation_mode";
  const RegionOptions options{
      .height = n.integer("output_height", 1),
      .width = n.integer("output_width", 1),
      .scale = static_cast<float>(n.real("spatial_scale", 1)),
      .samples = n.integer("sampling_ratio", 0),
      .halfPixel =
          n.has(name) ? choiceIndex(n, name, {"half_pixel", "output_half_pixel"}) == 0 : HalfPixelByDefault,
      .maximum = choiceIndex(n, "mode", {"avg", "max"}) == 1};
  compute(n, n.inputs(3, 3),
          [options](const Tensors& in) { return alignRegions(in[0], in[1], in[2].toInts(), options); });
}

void lowerMaxRoiPool(NodeLowering& n) {
  const Ints size = n.integers("pooled_shape");
  require(size.size() == 2, "{} values are given for {} axes", size.size(), 2);
  const RegionOptions options{size[0], size[1], static_cast<float>(n.real("spatial_scale", 1))};
  compute(n, n.inputs(2, 2), [options](const Tensors& in) {
    const Tensors parts = split(in[1], 1, {1, 4});
    return poolRegions(in[0], parts[1], parts[0].toInts(), options);
  });
}

/// From x and y of the centre, width and height. Overlaps do not care which axis comes first.
Tensor cornersOfCentred(const Tensor& boxes) {
  const Tensors parts = split(boxes, -1, {2, 2});
  const Tensor half = binary(BinaryOp::Div, parts[1], Tensor::scalar(2.0F));
  return concat({binary(BinaryOp::Sub, parts[0], half), binary(BinaryOp::Add, parts[0], half)}, -1);
}

void lowerNonMaxSuppression(NodeLowering& n) {
  compute(n, n.inputs(2, 5), [centred = n.flag("center_point_box")](const Tensors& in) {
    requireRank(in[0], 3);
    requireRank(in[1], 3);
    SuppressionOptions options;
    if (in[2].size() > 0) options.most = wholeNumber(in[2]);
    if (in[3].size() > 0) options.overlapLimit = static_cast<float>(in[3].item());
    if (in[4].size() > 0) options.scoreLimit = static_cast<float>(in[4].item());
    const Tensor boxes = centred ? cornersOfCentred(in[0]) : in[0];
    const std::int64_t classes = in[1].dim(1);
    const std::int64_t count = in[1].dim(2);
    Ints chosen;
    for (std::int64_t line = 0; line * count < in[1].size(); ++line) {
      const Tensor corners = boxes.row(line / classes);
      const auto scores = in[1].values<float>().subspan(line * count, count);
      for (const std::int64_t box : suppressNonMaxima(corners.values<float>(), scores, options))
        chosen.insert(chosen.end(), {line / classes, line % classes, box});
    }
    return Tensor::of({std::ssize(chosen) / 3, 3}, chosen);
  });
}

void lowerDeformConv(NodeLowering& n) {
  const ConvolutionOptions options = convolutionOptionsOf(n);
  const Meaning meaning{.op = "DeformConv", .weights = WeightUse{.biasInput = 3}, .channelAxis = 1};
  n.emit(meaning, n.inputs(3, 5), n.output(),
         [options, offsetGroups = n.integer("offset_group", 1)](const Tensors& in) {
           Window window = options.window;
           window.size = spatialShapeOf(in[1].shape(), Layout::ChannelsFirst);
           const Tensor columns = deformedColumns(in[0], in[2], in[4], window, offsetGroups);
           const Convolution pointwise({.groups = options.groups});
           return cast(pointwise(columns, reshape(in[1], {in[1].dim(0), -1, 1, 1}), in[3]), in[0].type());
         });
}

void lowerCol2Im(NodeLowering& n) {
  compute(n, n.inputs(3, 3), [given = windowOf(n)](const Tensors& in) {
    Window window = given;
    window.size = in[2].toInts();
    return columnsToImage(in[0], window, in[1].toInts());
  });
}

/// As the standard's own example has it, the indices count in the shape that the window implies,
/// and a larger `output_shape` adds zeros at the end. ONNX Runtime counts them in `output_shape`.
void lowerMaxUnpool(NodeLowering& n) {
  compute(n, n.inputs(2, 3), [given = windowOf(n)](const Tensors& in) {
    const PlacedWindow window = completeWindow(given, spatialShapeOf(in[0].shape(), Layout::ChannelsFirst));
    Shape shape = in[0].shape();
    for (std::size_t axis = 0; axis < window.size.size(); ++axis) {
      shape[axis + 2] = elementCount({window.input[axis], window.strides[axis]}) - window.strides[axis] +
                        window.size[axis] - window.before[axis] - window.after[axis];
    }
    const Tensor flat = scatterElements(Tensor::zeros(in[0].type(), {elementCount(shape)}),
                                        reshape(in[1], {-1}), reshape(in[0], {-1}), 0);
    const Tensor implied = Tensor::list(shape);
    const Tensor extra = binary(BinaryOp::Sub, in[2] ? in[2] : implied, implied);
    return pad(flat.reshaped(shape), Ints(shape.size()), extra.toInts());
  });
}

}  // namespace

Operators visionOperators() {
  return {
      {"Resize", 10, lowerUpsample},
      {"Resize", 11, lowerResize},
      {"Upsample", 7, lowerUpsample},
      {"GridSample", 16, lowerGridSample},
      {"AffineGrid", 20, lowerAffineGrid},
      {"RoiAlign", 10, lowerRoiAlign<false>},
      {"RoiAlign", 16, lowerRoiAlign<true>},
      {"MaxRoiPool", 1, lowerMaxRoiPool},
      {"NonMaxSuppression", 10, lowerNonMaxSuppression},
      {"DeformConv", 19, lowerDeformConv},
      {"Col2Im", 18, lowerCol2Im},
      {"MaxUnpool", 9, lowerMaxUnpool},
      {"GridSample", 1, lowerGridSample, kMicrosoft},
  };
}

}  // namespace ql::onnx_ops
