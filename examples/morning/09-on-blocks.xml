<?xml version="1.0" encoding="UTF-8"?>
<!-- Synthetic. It reaches its stand. -->
<MSG>
  <META>
    <SNDR>AODB</SNDR>
    <SEQN>9</SEQN>
    <DTTM>20260413081900</DTTM>
    <TYPE>FLOP</TYPE>
    <STYP>CHOT</STYP>
  </META>
  <FLOP>
    <FLID>101</FLID>
    <FFID>CA-CA1501-A-13APR260730-D</FFID>
    <CHOT CSNO="1">
      <CHTM>13APR260819</CHTM>
      <CHID>ON</CHID>
      <CHST>012</CHST>
    </CHOT>
  </FLOP>
</MSG>
