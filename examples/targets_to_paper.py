"""Turn a list of targets into a paper's table and figure.

Run it as: python targets_to_paper.py targets.csv
"""

import sys

import numpy as np
from astropy.table import Table

import vo_agn
from vo_agn.viewers import plots

LATEX_ESCAPES = {ord(c): "\\" + c for c in "&%$#_{}"} | {
    ord(c): f"\\char{ord(c)}{{}}" for c in "\\^~"
}


def as_latex(column):
    return [text.translate(LATEX_ESCAPES) for text in column.filled("--").tolist()]


result = vo_agn.classify_targets(sys.argv[1])
vo_agn.write(result, "targets.vot")  # every column, with the provenance

# A null verdict means "cannot tell", which is not the same as "no".
verdict = np.where(result["is_agn"].mask, "?", np.where(result["is_agn"].data, "yes", "no"))
paper = Table(
    {
        "Name": as_latex(result["source_id"]),
        "RA": result["ra"],
        "Dec": result["dec"],
        "AGN": verdict,
        "$P$(AGN)": result["p_is_agn"],
        "Method": as_latex(result["is_agn_method"]),
        "Status": as_latex(result["is_agn_status"]),
    }
)
digits = {"RA": ".5f", "Dec": "+.5f", "$P$(AGN)": ".2f"}
paper.write("targets.tex", format="ascii.latex", formats=digits, overwrite=True)

plots.wise_colours(result).figure.savefig("targets.pdf")
print("Please cite:", *result.meta["cite"], sep="\n  ")
