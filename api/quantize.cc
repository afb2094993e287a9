#include "api/quantize.h"

#include "compiler/frontend/source/source.h"

namespace vtakit::api {

quantize::Result quantize(const ParsedModel& model, const QuantizeRequest& request) {
  const Dataset samples(
      model, request.samples,
      merge(request.preprocessing, remembered_preprocessing(model)).value_or(Preprocessing{}));
  if (!request.shares_preprocessing && !samples.holds_pictures()) require_unset(request.preprocessing);
  quantize::Result result = quantize::quantize(model, samples, request.options);
  result.notes.insert(result.notes.end(), model.source().notes.begin(), model.source().notes.end());
  return result;
}

}  // namespace vtakit::api
