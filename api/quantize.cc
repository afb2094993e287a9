#include "api/quantize.h"

namespace vtakit::api {

quantize::Result quantize(const ParsedModel& model, const QuantizeRequest& request) {
  const Dataset samples(
      model, request.samples,
      merge(request.preprocessing, remembered_preprocessing(model)).value_or(Preprocessing{}));
  if (!request.shares_preprocessing && !samples.holds_pictures()) require_unset(request.preprocessing);
  return quantize::quantize(model, samples, request.options);
}

}  // namespace vtakit::api
