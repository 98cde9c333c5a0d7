<?xml version="1.0" encoding="UTF-8"?>
<!-- Synthetic. CA1501 lands. -->
<MSG>
  <META>
    <SNDR>AODB</SNDR>
    <SEQN>8</SEQN>
    <DTTM>20260413081200</DTTM>
    <TYPE>FLOP</TYPE>
    <STYP>ACTT</STYP>
  </META>
  <FLOP>
    <FLID>101</FLID>
    <FFID>CA-CA1501-A-13APR260730-D</FFID>
    <ACTT>13APR260812</ACTT>
  </FLOP>
</MSG>
