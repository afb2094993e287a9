vtakit_library(report
  PUBLIC vtakit::boards vtakit::pipeline vtakit::partition vtakit::runtime vtakit::timing
  PRIVATE vtakit::memory)

# Every report carries the chart library, so that it opens offline.
find_file(VTAKIT_CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js REQUIRED
          DOC "Chart.js 3, as in Debian's libjs-chart.js")
file(GLOB web_files CONFIGURE_DEPENDS web/*)
vtakit_embed(vtakit_report web_files.inc ${web_files} ${VTAKIT_CHART_JS})
