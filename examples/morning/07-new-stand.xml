<?xml version="1.0" encoding="UTF-8"?>
<!-- Synthetic. The published stand is a field of its own. -->
<MSG>
  <META>
    <SNDR>AODB</SNDR>
    <SEQN>7</SEQN>
    <DTTM>20260413064501</DTTM>
    <TYPE>FLOP</TYPE>
    <STYP>STND</STYP>
  </META>
  <FLOP>
    <FLID>103</FLID>
    <FFID>MU-MU5102-A-13APR260900-D</FFID>
    <STND>014</STND>
  </FLOP>
</MSG>
