"""Classify a field, look at it in TOPCAT, and save the rows that you pick there.

Run it as: python field_to_topcat.py 270 66.56 "10 arcmin"
"""

import sys

import vo_agn

ra, dec, radius = sys.argv[1:]
table = vo_agn.classify_region(ra, dec, radius)
vo_agn.write(table, "field.vot")
print(vo_agn.summarize(table))

print("Start TOPCAT, if it is not running.")
with vo_agn.LinkedView(table, to="topcat", wait=120) as view:
    print(view.outcomes)
    print("In TOPCAT, pick a subset in Views > Row Subsets, and broadcast it.")
    picked = view.selection(wait=3600)

vo_agn.write(picked, "picked.vot")
for row in picked[:3]:
    print(vo_agn.explain(row), end="\n\n")
