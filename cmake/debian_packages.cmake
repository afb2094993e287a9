# `cpack` makes vtakit and, so that only a card's owner has to install XRT, vtakit-xrt.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The vtakit maintainers")
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION electronics)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)

set(CPACK_COMPONENTS_ALL program libraries)
set(CPACK_COMPONENT_PROGRAM_GROUP main)
set(CPACK_COMPONENT_LIBRARIES_GROUP main)
set(CPACK_DEBIAN_MAIN_PACKAGE_NAME vtakit)
set(CPACK_DEBIAN_MAIN_DESCRIPTION "Compiles ONNX models for any VTA config, and runs them on a simulator, the RTL or a board.")
# What the rtl device needs to build a config; and LLVM, which dpkg-shlibdeps misses behind a link in llvm-19-dev;
# and GraphicsMagick, which is loaded at run time.
set(CPACK_DEBIAN_MAIN_PACKAGE_DEPENDS "g++, libgraphicsmagick-q16-3, libllvm19, make, verilator (>= 5.006), zlib1g-dev")
set(CPACK_DEBIAN_MAIN_PACKAGE_SUGGESTS "ccache, libfmt-dev, openssh-client")

if(TARGET vtakit_xrt)
  list(APPEND CPACK_COMPONENTS_ALL xrt)
  set(CPACK_DEBIAN_XRT_DESCRIPTION "The xrt device, for AMD's PCIe cards.")
  set(CPACK_DEBIAN_XRT_PACKAGE_DEPENDS "vtakit (= ${PROJECT_VERSION})")
endif()

include(CPack)
