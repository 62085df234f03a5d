"""Any text as LaTeX that needs no package, and only the fonts that every TeX has."""

import itertools
import unicodedata

from evoscope_engine.formulas.text import visible


def _commands(pairs: str, template: str) -> dict[str, str]:
    return {pair[0]: template.format(pair[1:]) for pair in pairs.split()}


_LETTERS = {
    **{sign: "\\" + sign for sign in "#$%&_{} "},
    # After the \\ that ends a table's row, these would be read as its options.
    **{sign: "{" + sign + "}" for sign in "[*"},
    **_commands(
        r"\textbackslash ^textasciicircum ~textasciitilde <textless >textgreater |textbar –textendash "
        "—textemdash ¡textexclamdown ¿textquestiondown ßss æae ÆAE œoe ŒOE øo ØO łl ŁL ıi £pounds",
        "\\{}{{}}",
    ),
    **_commands(
        "αalpha βbeta γgamma δdelta εvarepsilon ζzeta ηeta θtheta ιiota κkappa λlambda μmu νnu ξxi πpi ρrho "
        "ςvarsigma σsigma τtau υupsilon φvarphi χchi ψpsi ωomega ϵepsilon ϑvartheta ϕphi ΓGamma ΔDelta "
        "ΘTheta ΛLambda ΞXi ΠPi ΣSigma ΥUpsilon ΦPhi ΨPsi ΩOmega ∆Delta ∑Sigma ∏Pi ≤le ≥ge ⩽le ⩾ge "
        "≠ne ≈approx ≡equiv ∼sim ≃simeq ≪ll ≫gg ∝propto ±pm ∓mp ×times ÷div ·cdot ⋅cdot ∙cdot •bullet "
        "∗ast √surd ∞infty ∂partial ∇nabla ∫int ∈in ∅emptyset ⌀oslash ∠angle ⊥perp ∥parallel ∧wedge ∨vee "
        "∩cap ∪cup ¬neg →to ←gets ↔leftrightarrow ↑uparrow ↓downarrow ⇒Rightarrow ⇌rightleftharpoons "
        "⟨langle ⟩rangle ℓell ℏhbar ħhbar †dagger §mathsection",
        "$\\{}$",
    ),
    **_commands("οo −- °^\\circ ′' ″''", "${}$"),
    **_commands(
        "ΑA ΒB ΕE ΖZ ΗH ΙI ΚK ΜM ΝN ΟO ΡP ΤT ΧX đd ĐD ðdh ÐDh þth ÞTh “`` ”'' „,, ‘` ’' ‚, «`` »'' ‐- ⁄/ ∕/ "
        "€EUR ¥JPY ₹INR ¢ct ©(c) ®(R)",
        "{}",
    ),
    "‰": r"\textsuperscript{0}/\textsubscript{00}",
}
# Combining marks, as templates around their letter.
_ACCENTS = {
    **{
        mark: "\\" + command + "{{{}}}"
        for mark, command in zip(
            "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0326\u0327\u0331",
            "`'^~=u.\"rHvdccb",
            strict=True,
        )
    },
    # The standard fonts have no ogonek.
    "\u0328": r"{}\makebox[0pt][r]{{\raisebox{{-.6ex}}{{$\scriptstyle\lhook$}}}}",
}
_GREEK_ACCENTS = {"\u0301": "acute", "\u0302": "hat", "\u0304": "bar", "\u0307": "dot", "\u0308": "ddot"}
_POSITIONS = {"<super>": r"\textsuperscript", "<sub>": r"\textsubscript"}


def latex_text(words: str) -> str:
    """Escape text for use outside mathematics.

    Scripts other than Latin and Greek are kept for XeLaTeX and LuaLaTeX. pdfLaTeX shows their code points.
    """
    letters = _letters(visible("".join(" " if letter.isspace() else letter for letter in words)))
    parts = []
    for known, run in itertools.groupby(letters, lambda letter: _spelt(letter) is not None):
        if known:
            parts += [_spelt(letter) or "" for letter in run]
        else:
            text = "".join(run)
            points = r"\allowbreak{}".join(f"U+{ord(letter):04X}" for letter in text)
            parts.append(rf"\ifdefined\Umathchar {text}\else{{[}}{points}]\fi{{}}")
    return "".join(parts)


def _letters(text: str) -> list[str]:
    """Split text into letters, each with its combining marks."""
    letters: list[str] = []
    for sign in unicodedata.normalize("NFC", text):
        if letters and unicodedata.combining(sign):
            letters[-1] += sign
        else:
            letters.append(sign)
    return letters


def _spelt(letter: str) -> str | None:
    if letter in _LETTERS or letter.isascii():
        return _LETTERS.get(letter, letter)
    base, *marks = list(unicodedata.normalize("NFD", letter))
    if marks:
        return _accented(base, marks)
    if (plain := unicodedata.normalize("NFKC", letter)) == letter:
        return None
    parts = [_spelt(part) for part in _letters(plain)]
    if None in parts:
        return None
    text = "".join(filter(None, parts))
    command = _POSITIONS.get(unicodedata.decomposition(letter).partition(" ")[0])
    return f"{command}{{{text}}}" if command else text


def _accented(base: str, marks: list[str]) -> str | None:
    if (text := _spelt(base)) is None:
        return None
    for mark in marks:
        if text.startswith("$") and mark in _GREEK_ACCENTS:
            text = f"$\\{_GREEK_ACCENTS[mark]}{{{text[1:-1]}}}$"
        elif base.isalpha() and not text.startswith("$") and mark in _ACCENTS:
            above = unicodedata.combining(mark) == 230
            text = _ACCENTS[mark].format(r"\i" if text == "i" and above else text)
        else:
            return None
    return text
