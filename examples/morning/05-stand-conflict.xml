<?xml version="1.0" encoding="UTF-8"?>
<!-- Synthetic. It now holds stand 012 until 09:20, which conflicts with MU5102. -->
<MSG>
  <META>
    <SNDR>AODB</SNDR>
    <SEQN>5</SEQN>
    <DTTM>20260413063200</DTTM>
    <TYPE>FLOP</TYPE>
    <STYP>PSDT</STYP>
  </META>
  <FLOP>
    <FLID>102</FLID>
    <FFID>CA-CA1502-D-13APR260840-D</FFID>
    <PSDT PSNO="1">
      <PSST>012</PSST>
      <STST>13APR260730</STST>
      <STET>13APR260920</STET>
    </PSDT>
  </FLOP>
</MSG>
