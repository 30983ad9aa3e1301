#include "app/cli/input_arguments.h"

#include "core/base/error.h"

namespace ql {

void InputArguments::declare(Arguments& arguments) {
  arguments.option(
      "--inputs", options_.path,
      "An .npz, .npy, .bin or image, or a folder of them or of test_data_set_N; generated if left out");
  arguments.option("--labels", options_.labels,
                   "The samples' classes, as text, CSV or .npy, for each model's accuracy");
  arguments.namedNumbers("--dim", options_.dimensions,
                         "The length of a free dimension, for generated, raw and image inputs");
  for (const ImageOption& option : imageOptions())
    arguments.option(option.name, imageTexts_[option.name], option.help);
}

InputOptions InputArguments::options() const {
  InputOptions options = options_;
  options.images = parseImageOptions(imageTexts_);
  require(options.images == ImagePreparation{} || holdsImages(options.path),
          "the options that prepare images apply only when --inputs is an image or a folder of images");
  return options;
}

}  // namespace ql
