# The processing system's own constraints define the design's clock.
set_property BITSTREAM.GENERAL.COMPRESS TRUE [current_design]
