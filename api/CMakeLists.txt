vtakit_library(api
  PUBLIC vtakit::data vtakit::devices vtakit::explore vtakit::pipeline vtakit::quantize vtakit::report
  PRIVATE vtakit::remote vtakit::rtl)
