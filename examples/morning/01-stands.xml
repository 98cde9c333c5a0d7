<?xml version="1.0" encoding="UTF-8"?>
<!-- Synthetic. The airport has two stands. -->
<MSG>
  <META>
    <SNDR>AODB</SNDR>
    <SEQN>1</SEQN>
    <DTTM>20260413050000</DTTM>
    <TYPE>SLST</TYPE>
    <STYP>DNLD</STYP>
  </META>
  <RECS>2</RECS>
  <SLST>
    <SCOD>012</SCOD>
    <STNM>Stand 012</STNM>
    <SNMC>012号机位</SNMC>
    <STML>T2</STML>
  </SLST>
  <SLST>
    <SCOD>014</SCOD>
    <STNM>Stand 014</STNM>
    <SNMC>014号机位</SNMC>
    <STML>T2</STML>
  </SLST>
</MSG>
