set encoding utf8
typeface = "DejaVu Sans"
# Colours that colour-blind readers can tell apart, each with its own marker and dashes for greyscale.
set style line 1  linecolor rgb "#0072b2" pointtype 7  dashtype 1
set style line 2  linecolor rgb "#d55e00" pointtype 4  dashtype 2
set style line 3  linecolor rgb "#009e73" pointtype 9  dashtype 3
set style line 4  linecolor rgb "#000000" pointtype 2  dashtype 4
set style line 5  linecolor rgb "#cc79a7" pointtype 13 dashtype 5
set style line 6  linecolor rgb "#e69f00" pointtype 10 dashtype 1
set style line 7  linecolor rgb "#56b4e9" pointtype 5  dashtype 2
set style line 8  linecolor rgb "#882255" pointtype 6  dashtype 3
set style line 9  linecolor rgb "#999933" pointtype 11 dashtype 4
set style line 10 linecolor rgb "#332288" pointtype 1  dashtype 5
set style line 11 linecolor rgb "#777777" pointtype 12 dashtype 1
set style line 12 linecolor rgb "#44aa99" pointtype 8  dashtype 2
set style line 13 linecolor rgb "#0072b2" pointtype 3  dashtype 3
set style line 14 linecolor rgb "#d55e00" pointtype 13 dashtype 4
set style line 15 linecolor rgb "#009e73" pointtype 10 dashtype 5
set style line 16 linecolor rgb "#000000" pointtype 5  dashtype 1
set style line 17 linecolor rgb "#cc79a7" pointtype 6  dashtype 2
set style line 18 linecolor rgb "#e69f00" pointtype 11 dashtype 3
set style line 19 linecolor rgb "#56b4e9" pointtype 1  dashtype 4
set style line 20 linecolor rgb "#882255" pointtype 12 dashtype 5
set style line 21 linecolor rgb "#999933" pointtype 8  dashtype 1
set style line 22 linecolor rgb "#332288" pointtype 3  dashtype 2
set style line 23 linecolor rgb "#777777" pointtype 7  dashtype 3
set style line 24 linecolor rgb "#44aa99" pointtype 4  dashtype 4
set style line 25 linecolor rgb "#0072b2" pointtype 9  dashtype 5
set style line 26 linecolor rgb "#d55e00" pointtype 2  dashtype 1
set style line 27 linecolor rgb "#009e73" pointtype 11 dashtype 2
set style line 28 linecolor rgb "#000000" pointtype 1  dashtype 3
set style line 29 linecolor rgb "#cc79a7" pointtype 12 dashtype 4
set style line 30 linecolor rgb "#e69f00" pointtype 8  dashtype 5
set style line 31 linecolor rgb "#56b4e9" pointtype 3  dashtype 1
set style line 32 linecolor rgb "#882255" pointtype 7  dashtype 2
set style line 33 linecolor rgb "#999933" pointtype 4  dashtype 3
set style line 34 linecolor rgb "#332288" pointtype 9  dashtype 4
set style line 35 linecolor rgb "#777777" pointtype 2  dashtype 5
set style line 36 linecolor rgb "#44aa99" pointtype 13 dashtype 1
set style line 99 linecolor rgb "#666666" dashtype 2  # ceilings and guides
set palette defined (0 "#00204d", 1 "#414d6b", 2 "#7c7b78", 3 "#bcaf6f", 4 "#ffea46")
set border 3; set tics nomirror out scale 0.5; set errorbars 0.3
set grid ytics linetype 1 linecolor rgb "#e0e0e0" linewidth 0.6
set key noautotitle Left reverse samplen 2 spacing 1.05
