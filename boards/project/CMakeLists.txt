vtakit_library(project PUBLIC vtakit::boards vtakit::rtl)

file(GLOB templates CONFIGURE_DEPENDS templates/*.* templates/litex/*.*)
vtakit_embed(vtakit_project templates.inc ${templates})
