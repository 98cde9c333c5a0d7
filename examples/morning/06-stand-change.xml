<?xml version="1.0" encoding="UTF-8"?>
<!-- Synthetic. MU5102 is planned on stand 014 instead, which ends the conflict. -->
<MSG>
  <META>
    <SNDR>AODB</SNDR>
    <SEQN>6</SEQN>
    <DTTM>20260413064500</DTTM>
    <TYPE>FLOP</TYPE>
    <STYP>PSDT</STYP>
  </META>
  <FLOP>
    <FLID>103</FLID>
    <FFID>MU-MU5102-A-13APR260900-D</FFID>
    <PSDT PSNO="1">
      <PSST>014</PSST>
      <STST>13APR260900</STST>
      <STET>13APR261030</STET>
    </PSDT>
  </FLOP>
</MSG>
