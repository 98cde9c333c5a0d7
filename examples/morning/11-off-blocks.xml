<?xml version="1.0" encoding="UTF-8"?>
<!-- Synthetic. It leaves the stand. -->
<MSG>
  <META>
    <SNDR>AODB</SNDR>
    <SEQN>11</SEQN>
    <DTTM>20260413091800</DTTM>
    <TYPE>FLOP</TYPE>
    <STYP>CHOT</STYP>
  </META>
  <FLOP>
    <FLID>102</FLID>
    <FFID>CA-CA1502-D-13APR260840-D</FFID>
    <CHOT CSNO="1">
      <CHTM>13APR260918</CHTM>
      <CHID>OFF</CHID>
      <CHST>012</CHST>
    </CHOT>
  </FLOP>
</MSG>
