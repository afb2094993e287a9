vtakit_test(pipeline QUICK vtakit::pipeline vtakit::ops)
