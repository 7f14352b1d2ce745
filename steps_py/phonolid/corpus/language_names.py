"""Unicode CLDR's English names for the most common languages.

langcodes has the same names, but takes 0.2 s and 30 MB to load them, which every `identify` would pay.
"""

_NAMES = """
ab Abkhazian, af Afrikaans, am Amharic, ar Arabic, as Assamese, ast Asturian, az Azerbaijani, be Belarusian,
bg Bulgarian, bn Bangla, br Breton, bs Bosnian, ca Catalan, ceb Cebuano, ckb Central Kurdish, cnh Hakha Chin,
cs Czech, cv Chuvash, cy Welsh, da Danish, de German, dv Divehi, el Greek, en English, eo Esperanto, es Spanish,
et Estonian, eu Basque, fa Persian, ff Fula, fi Finnish, fil Filipino, fr French, fy Western Frisian, ga Irish,
gl Galician, gu Gujarati, ha Hausa, he Hebrew, hi Hindi, hr Croatian, hsb Upper Sorbian, hu Hungarian, hy Armenian,
ia Interlingua, id Indonesian, ig Igbo, is Icelandic, it Italian, ja Japanese, jv Javanese, ka Georgian, kab Kabyle,
kam Kamba, kea Kabuverdianu, kk Kazakh, km Khmer, kn Kannada, ko Korean, ky Kyrgyz, lb Luxembourgish, lg Ganda,
lo Lao, lt Lithuanian, luo Luo (Kenya and Tanzania), lv Latvian, mk Macedonian, ml Malayalam, mn Mongolian,
mr Marathi, ms Malay, mt Maltese, my Burmese, ne Nepali, nl Dutch, no Norwegian, nso Northern Sotho, ny Nyanja,
oc Occitan, om Oromo, or Odia, pa Punjabi, pl Polish, ps Pashto, pt Portuguese, rm Romansh, ro Romanian, ru Russian,
rw Kinyarwanda, sah Yakut, sd Sindhi, sk Slovak, sl Slovenian, sn Shona, so Somali, sr Serbian, sv Swedish,
sw Swahili, ta Tamil, te Telugu, tg Tajik, th Thai, tr Turkish, tt Tatar, uk Ukrainian, umb Umbundu, ur Urdu,
uz Uzbek, vi Vietnamese, xh Xhosa, yo Yoruba, yue Cantonese, zh Chinese, zu Zulu
"""
COMMON_NAMES = {code: name for entry in _NAMES.split(",") for code, name in [entry.strip().split(" ", 1)]}
