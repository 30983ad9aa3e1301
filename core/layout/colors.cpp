#include "core/layout/colors.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <map>

#include "core/base/text.h"

namespace ql {
namespace {

struct Shades {
  std::uint32_t light;
  std::uint32_t dark;
  Rgb in(Scheme scheme) const { return Rgb::of(scheme == Scheme::Light ? light : dark); }
};

// From worst to best. On a dark ground the worst glows, and sound layers sink into it.
constexpr std::array<Shades, 6> kScale{{{0x7d1546, 0xff6b57},
                                        {0xc6383f, 0xe8503a},
                                        {0xea7a3b, 0xb04a30},
                                        {0xf6b95c, 0x74453a},
                                        {0xf3e3a1, 0x3d4454},
                                        {0xd3efdf, 0x28303d}}};
constexpr Shades kNotFinite{0x2a0a5e, 0xf1ebff};
constexpr Shades kExact{0xa9d1f7, 0x1d3f8a};
constexpr Shades kNotMeasured{0xb9bdc4, 0x5d616a};

constexpr std::array<Shades, kFamilyCount> kFamilies{{{0x3d5a80, 0x3f5c85},
                                                      {0x77566b, 0x715165},
                                                      {0x44695c, 0x406357},
                                                      {0x3c6975, 0x39636e},
                                                      {0x555d6b, 0x505866},
                                                      {0x726757, 0x665d4f},
                                                      {0x625a8c, 0x5c5485},
                                                      {0x343a46, 0x454b58},
                                                      {0x696d75, 0x5a5e66}}};

// Lower case and without underscores, so that one word serves all formats.
constexpr std::array<std::pair<Family, std::string_view>, 8> kOperators{{
    {Family::Layer,
     "conv conv2d conv3d convtranspose transposeconv conv3dtranspose conv2dbackpropinput deconv2d deformconv "
     "depthwiseconv2d depthwiseconv2dnative fusedconv fusedconv2d nhwcconv convinteger matmul batchmatmul "
     "batchmatmulv2 batchmatmulv3 fusedmatmul matmulinteger matmulintegertofloat matmulnbits matmulbnb4 "
     "dynamicquantizematmul gemm qgemm fusedgemm fullyconnected einsum attention causalattention qattention "
     "multiheadattention groupqueryattention lstm gru rnn svdf dynamicquantizelstm "
     "unidirectionalsequencelstm bidirectionalsequencelstm unidirectionalsequencernn embeddinglookup"},
    {Family::Activation,
     "relu relu6 relun1to1 relu0to1 leakyrelu prelu thresholdedrelu elu selu celu gelu fastgelu biasgelu "
     "quickgelu sigmoid logistic hardsigmoid hardswish swish mish tanh softmax logsoftmax hardmax softplus "
     "softsign clip clipbyvalue swiglu geglu softcap"},
    {Family::Normalization,
     "batchnormalization fusedbatchnorm fusedbatchnormv2 fusedbatchnormv3 layernormalization "
     "skiplayernormalization embedlayernormalization simplifiedlayernormalization rmsnormalization "
     "skipsimplifiedlayernormalization instancenormalization groupnormalization lpnormalization "
     "l2normalization meanvariancenormalization lrn localresponsenormalization scale"},
    {Family::Pool,
     "maxpool maxpool2d maxpool3d averagepool averagepool2d avgpool avgpool3d lppool l2pool2d "
     "globalaveragepool globalmaxpool globallppool roialign maxroipool mean sum prod reducemean reducesum "
     "reducemax reducemin reduceprod reducel1 reducel2 reducelogsumexp reducesumsquare reduceany argmax "
     "argmin topk topkv2"},
    {Family::Arithmetic,
     "add addv2 addn biasadd sub mul div realdiv floordiv floormod mod pow neg abs sqrt rsqrt square "
     "squareddifference reciprocal exp log erf sin cos floor ceil round rint sign min max minimum maximum "
     "equal notequal less lessequal lessorequal greater greaterequal greaterorequal and or not xor "
     "logicaland logicalor logicalnot where select selectv2 cumsum"},
    {Family::Shape,
     "reshape flatten squeeze unsqueeze expanddims expand broadcastto transpose concat concatv2 "
     "concatenation split splitv slice stridedslice pack unpack pad padv2 mirrorpad tile gather gatherv2 "
     "gathernd gatherelements scatternd scatterelements shape size range fill constantofshape resize "
     "upsample resizebilinear resizenearestneighbor depthtospace spacetodepth batchtospacend "
     "spacetobatchnd identity identityn stopgradient dropout cast castlike"},
    {Family::Quantization,
     "quantize dequantize quantizelinear dequantizelinear dynamicquantizelinear quantizev2 fakequant "
     "fakequantwithminmaxargs fakequantwithminmaxvars fakequantwithminmaxvarsperchannel "
     "quantizeanddequantizev2 quantizeanddequantizev3 quantizeanddequantizev4 fixneuron"},
    {Family::Control,
     "if statelessif loop scan while statelesswhile switch merge call callonce partitionedcall "
     "statefulpartitionedcall"},
}};

double luminanceOf(Rgb color) {
  const auto linear = [](double channel) {
    channel /= 255;
    return channel <= 0.04045 ? channel / 12.92 : std::pow((channel + 0.055) / 1.055, 2.4);
  };
  return 0.2126 * linear(color.red) + 0.7152 * linear(color.green) + 0.0722 * linear(color.blue);
}

std::map<std::string_view, Family> familiesByWord() {
  std::map<std::string_view, Family> families;
  for (const auto& [family, words] : kOperators) {
    for (std::size_t start = 0; start < words.size();) {
      const std::size_t end = std::min(words.find(' ', start), words.size());
      families[words.substr(start, end - start)] = family;
      start = end + 1;
    }
  }
  return families;
}

}  // namespace

std::string Rgb::hex() const { return fmt::format("#{:06x}", packed()); }

double contrastBetween(Rgb first, Rgb second) {
  const double ratio = (luminanceOf(first) + 0.05) / (luminanceOf(second) + 0.05);
  return std::max(ratio, 1 / ratio);
}

Rgb textColorOn(Rgb background) {
  constexpr Rgb kBlack = Rgb::of(0);
  constexpr Rgb kWhite = Rgb::of(0xffffff);
  return contrastBetween(kBlack, background) > contrastBetween(kWhite, background) ? kBlack : kWhite;
}

Rgb errorColor(double sqnrDb, Scheme scheme) {
  if (std::isnan(sqnrDb)) return kNotMeasured.in(scheme);
  if (std::isinf(sqnrDb)) return (sqnrDb > 0 ? kExact : kNotFinite).in(scheme);
  const double share = std::clamp((sqnrDb - kWorstScaleDb) / (kBestScaleDb - kWorstScaleDb), 0.0, 1.0);
  const double position = share * (kScale.size() - 1);
  const std::size_t stop = std::min(static_cast<std::size_t>(position), kScale.size() - 2);
  const Rgb from = kScale[stop].in(scheme);
  const Rgb to = kScale[stop + 1].in(scheme);
  const auto mix = [&](double first, double second) {
    return static_cast<std::uint8_t>(std::lround(std::lerp(first, second, position - stop)));
  };
  return {mix(from.red, to.red), mix(from.green, to.green), mix(from.blue, to.blue)};
}

std::vector<LegendStop> errorScaleStops(Scheme scheme) {
  std::vector<LegendStop> stops;
  for (std::size_t stop = 0; stop < kScale.size(); ++stop) {
    const double decibels = kWorstScaleDb + (kBestScaleDb - kWorstScaleDb) * stop / (kScale.size() - 1);
    stops.push_back({fmt::format("{:.0f}", decibels), kScale[stop].in(scheme)});
  }
  return stops;
}

std::vector<LegendStop> errorSpecialStops(Scheme scheme) {
  return {{tr("not finite"), kNotFinite.in(scheme)},
          {tr("exact"), kExact.in(scheme)},
          {tr("not measured"), kNotMeasured.in(scheme)}};
}

Family familyOf(std::string_view op) {
  static const std::map<std::string_view, Family> families = familiesByWord();
  std::string word;
  for (const unsigned char letter : op) {
    if (letter != '_') word += static_cast<char>(std::tolower(letter));
  }
  constexpr std::string_view kQuantizedPrefix = "qlinear";
  if (word.starts_with(kQuantizedPrefix)) word.erase(0, kQuantizedPrefix.size());
  const auto found = families.find(word);
  return found == families.end() ? Family::Other : found->second;
}

Rgb familyColor(Family family, Scheme scheme) { return kFamilies[static_cast<int>(family)].in(scheme); }

}  // namespace ql
